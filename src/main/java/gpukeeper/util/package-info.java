/**
 * What any program needs: text, the clock and the timetable, safe files, JSON, and running a
 * program with a deadline.
 */
package gpukeeper.util;
