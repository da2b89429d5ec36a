# For /etc/grafana/provisioning/dashboards. Copy the dashboards to the path below.
apiVersion: 1
providers:
  - name: gpukeeper
    folder: GPUs
    type: file
    options:
      path: /var/lib/grafana/dashboards/gpukeeper
