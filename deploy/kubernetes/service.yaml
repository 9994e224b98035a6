apiVersion: v1
kind: Service
metadata:
  name: ascend-tiling
spec:
  selector:
    app.kubernetes.io/name: ascend-tiling
  ports:
    - {name: http, port: 80, targetPort: http}
