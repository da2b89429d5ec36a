package gpukeeper.source.nvml;

/** As {@link Layout}, for what only DCGM's names need. Their table holds further offsets. */
final class ExtraLayout {
  @C("sizeof(nvmlBAR1Memory_t)")
  static final int BAR1_SIZE = 24;

  @C("sizeof(nvmlRowRemapperHistogramValues_t)")
  static final int SPARE_ROWS_SIZE = 20;

  @C("sizeof(nvmlConfComputeSystemState_t)")
  static final int CONFIDENTIAL_SIZE = 12;

  @C("AT(nvmlConfComputeSystemState_t, ccFeature, 4)")
  static final int CONFIDENTIAL_FEATURE = 4;

  @C("sizeof(nvmlMarginTemperature_t)")
  static final int MARGIN_SIZE = 8;

  @C("nvmlMarginTemperature_v1")
  static final int MARGIN_VERSION = 0x01000008;

  @C("AT(nvmlMarginTemperature_t, marginTemperature, 4)")
  static final int MARGIN_DEGREES = 4;

  @C("AT(nvmlPlatformInfo_t, ibGuid, 16)")
  static final int PLATFORM_GUID = 4;

  @C("AT(nvmlGpuFabricInfo_v2_t, clusterUuid, 16)")
  static final int FABRIC2_CLUSTER = 4;

  @C("AT(nvmlGpuFabricInfo_v2_t, cliqueId, 4)")
  static final int FABRIC2_CLIQUE = 24;

  private ExtraLayout() {}
}
