package gpukeeper.enforce;

import gpukeeper.health.Health;
import gpukeeper.health.Remedy;

/**
 * One finding behind a verdict.
 *
 * @param code holds only letters, digits and {@code -_.}
 * @param meaning one short line of free text
 */
public record Cause(String code, Health health, Remedy remedy, String meaning) {}
