/** The built-in test of a card, which runs in a child process. */
package gpukeeper.selftest.exercise;
