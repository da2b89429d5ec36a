package gpukeeper.source.nvml;

import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;

/**
 * The C expression that a constant stands for, where its name does not tell. The system tests
 * compile it against NVIDIA's header. {@code AT(type, member, bytes)} is the offset of a member
 * that has that size.
 */
@Retention(RetentionPolicy.RUNTIME)
@Target(ElementType.FIELD)
@interface C {
  String value();
}
