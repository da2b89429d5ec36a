package gpukeeper.scheduler.kubernetes.doctor;

import gpukeeper.doctor.DoctorReport;

/**
 * @param needed false where no setting asks for these links, so that a fault is only a note
 */
record Links(DoctorReport report, boolean needed) {
  void fault(String link, String finding, String fix) {
    if (needed) {
      report.broken(link, finding, fix);
    } else {
      report.note(link, finding, fix);
    }
  }
}
