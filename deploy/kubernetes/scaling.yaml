# Needs these metrics in the external metrics API. Every gateway reports the same figures, so with
# prometheus-adapter the query for each is: max(<<.Series>>{<<.LabelMatchers>>})
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: paribus-worker
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: paribus-worker}
  minReplicas: 1
  maxReplicas: 10
  metrics:
    - type: External
      external:
        metric: {name: paribus_waiting, selector: {matchLabels: {ability: files}}}
        target: {type: AverageValue, averageValue: "4"}
    - type: External
      external:
        metric: {name: paribus_waiting, selector: {matchLabels: {ability: sandboxes}}}
        target: {type: AverageValue, averageValue: "4"}
    # Keeps the pods that are busy once the queue is empty.
    - type: External
      external:
        metric: {name: paribus_running}
        target: {type: AverageValue, averageValue: "2"}
  behavior:
    scaleDown: {stabilizationWindowSeconds: 300}
