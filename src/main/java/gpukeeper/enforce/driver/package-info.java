/** The changes made in the driver itself: draining a card, and pulsing its fans. */
package gpukeeper.enforce.driver;
