/** The checks of the driver and the cards, with which every scheduler's doctor starts. */
package gpukeeper.doctor;
