apiVersion: apps/v1
kind: Deployment
metadata:
  name: argocd-repo-server
spec:
  template:
    spec:
      containers:
        - name: holdfast
          # The name in the image archive. Replace it with your registry's.
          image: localhost/holdfast:0.1.0
          # Argo CD's init container puts it there. It is linked statically.
          command: [/var/run/argocd/argocd-cmp-server]
          resources:
            requests: {cpu: 100m, memory: 256Mi}
            limits: {memory: 2Gi}
          securityContext:
            runAsNonRoot: true
            # The repo server's user, which must be able to open the plugin's socket.
            runAsUser: 999
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
          volumeMounts:
            - {name: var-files, mountPath: /var/run/argocd}
            - {name: plugins, mountPath: /home/argocd/cmp-server/plugins}
            - {name: holdfast-plugin, mountPath: /home/argocd/cmp-server/config}
            - {name: holdfast-tmp, mountPath: /tmp}
            - {name: holdfast-cache, mountPath: /var/cache/holdfast}
      volumes:
        - name: holdfast-plugin
          configMap: {name: holdfast-plugin}
        - name: holdfast-tmp
          emptyDir: {}
        - name: holdfast-cache
          emptyDir: {sizeLimit: 5Gi}
