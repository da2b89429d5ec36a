package gpukeeper.system.htcondor;

import gpukeeper.system.rig.DebianRoot;
import org.junit.jupiter.api.Order;

@Order(2)
class Doctor25IT extends DoctorChecks {
  Doctor25IT() {
    super(DebianRoot.FORKY);
  }
}
