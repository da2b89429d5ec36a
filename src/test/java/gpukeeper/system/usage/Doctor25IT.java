package gpukeeper.system.usage;

import gpukeeper.system.rig.DebianRoot;

class Doctor25IT extends DoctorChecks {
  Doctor25IT() {
    super(DebianRoot.FORKY);
  }
}
