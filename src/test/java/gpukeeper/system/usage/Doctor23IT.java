package gpukeeper.system.usage;

import gpukeeper.system.rig.DebianRoot;

class Doctor23IT extends DoctorChecks {
  Doctor23IT() {
    super(DebianRoot.TRIXIE);
  }
}
