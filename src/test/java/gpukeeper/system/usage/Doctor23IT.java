package gpukeeper.system.usage;

import gpukeeper.system.rig.DebianRoot;
import org.junit.jupiter.api.Order;

@Order(2)
class Doctor23IT extends DoctorChecks {
  Doctor23IT() {
    super(DebianRoot.TRIXIE);
  }
}
