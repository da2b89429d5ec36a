# Stands in for the Prometheus Operator's definition, with the fields that the chart uses.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: servicemonitors.monitoring.coreos.com}
spec:
  group: monitoring.coreos.com
  scope: Namespaced
  names: {kind: ServiceMonitor, plural: servicemonitors}
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              required: [selector, endpoints]
              properties:
                selector: {type: object, x-kubernetes-preserve-unknown-fields: true}
                endpoints:
                  type: array
                  items:
                    type: object
                    properties:
                      port: {type: string}
                      scheme: {type: string, enum: [http, https]}
                      interval: {type: string}
                      tlsConfig: {type: object, x-kubernetes-preserve-unknown-fields: true}
                      relabelings:
                        type: array
                        items: {type: object, x-kubernetes-preserve-unknown-fields: true}
                      metricRelabelings:
                        type: array
                        items: {type: object, x-kubernetes-preserve-unknown-fields: true}
