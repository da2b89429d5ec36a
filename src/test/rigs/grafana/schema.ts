// Grafana's own types, joined so that each kind of panel is held to its own options.
import type * as grafana from '@grafana/schema';
import type * as barGauge from '@grafana/schema/dist/esm/raw/composable/bargauge/panelcfg/x/BarGaugePanelCfg_types.gen';
import type * as stat from '@grafana/schema/dist/esm/raw/composable/stat/panelcfg/x/StatPanelCfg_types.gen';
import type * as timeline from '@grafana/schema/dist/esm/raw/composable/statetimeline/panelcfg/x/StateTimelinePanelCfg_types.gen';
import type * as table from '@grafana/schema/dist/esm/raw/composable/table/panelcfg/x/TablePanelCfg_types.gen';
import type * as series from '@grafana/schema/dist/esm/raw/composable/timeseries/panelcfg/x/TimeSeriesPanelCfg_types.gen';
import type { Dataquery } from '@grafana/grafana-foundation-sdk/prometheus';

/** JSON has the values of an enum, not its members. */
type Json<T> = T extends string ? `${T}` : T extends object ? { [K in keyof T]: Json<T[K]> } : T;

/** Grafana fills in the options that a panel leaves out. */
type Sparse<T> = T extends object ? { [K in keyof T]?: Sparse<T[K]> } : T;

type Override<Field, Custom> = {
  matcher: grafana.MatcherConfig;
  properties: Array<
    | { [K in keyof Field]-?: { id: K; value: Field[K] } }[keyof Field]
    | { [K in keyof Custom & string]: { id: `custom.${K}`; value: Custom[K] } }[keyof Custom & string]
  >;
};

type Field = Omit<grafana.FieldConfig, 'custom'>;

type Panel<Type, Options, Custom> = Omit<grafana.Panel, 'type' | 'options' | 'fieldConfig' | 'targets'> & {
  type: Type;
  options: Sparse<Options>;
  targets: Array<Omit<Dataquery, '_implementsDataqueryVariant'>>;
  fieldConfig: { defaults: Field & { custom?: Sparse<Custom> }; overrides: Array<Override<Field, Custom>> };
};

export type Dashboard = Json<
  Omit<grafana.Dashboard, 'panels'> & {
    panels: Array<
      | grafana.RowPanel
      | Panel<'bargauge', barGauge.Options, {}>
      | Panel<'stat', stat.Options, {}>
      | Panel<'state-timeline', timeline.Options, timeline.FieldConfig>
      | Panel<'table', table.Options, table.FieldConfig>
      | Panel<'timeseries', series.Options, series.FieldConfig>
    >;
  }
>;
