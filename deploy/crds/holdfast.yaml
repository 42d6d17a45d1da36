apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: applications.holdfast.dev
spec:
  group: holdfast.dev
  names:
    categories:
    - holdfast
    kind: Application
    plural: applications
    shortNames:
    - hfapp
    singular: application
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: ".status.sync.status"
      name: Sync
      type: string
    - jsonPath: ".status.health.status"
      name: Health
      type: string
    - jsonPath: ".status.conditions[?(@.type==\"Ready\")].reason"
      name: Reason
      type: string
    - jsonPath: ".status.hold.id"
      name: Hold
      type: string
    - jsonPath: ".status.sync.revision"
      name: Revision
      priority: 1
      type: string
    - jsonPath: ".metadata.creationTimestamp"
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: A folder in git, kept in step with the cluster.
        properties:
          spec:
            description: A folder in git, kept in step with the cluster.
            properties:
              dependsOn:
                description: Applications in this namespace that must be Ready before this one syncs.
                items:
                  properties:
                    name:
                      type: string
                  required:
                  - name
                  type: object
                type: array
              destination:
                properties:
                  name:
                    description: "Instead of server: the name of a cluster Secret, or in-cluster."
                    type: string
                  namespace:
                    description: For objects that name no namespace.
                    maxLength: 63
                    pattern: "^([a-z0-9]([-a-z0-9]*[a-z0-9])?)?$"
                    type: string
                  server:
                    description: The server of a cluster Secret. The default is the controller's own cluster, https://kubernetes.default.svc.
                    type: string
                type: object
              guard:
                description: When deletions are held for approval.
                properties:
                  maxApplications:
                    description: Hold the deletions of a commit that deletes from more Applications than this. The default is 10.
                    minimum: 0
                    nullable: true
                    type: integer
                  maxDeletions:
                    description: Hold a sync that deletes more objects than this. The default is 20.
                    minimum: 0
                    nullable: true
                    type: integer
                  maxPercent:
                    description: |-
                      Hold a sync that deletes more than this share of the inventory, if that is at least 3 objects or all of 2.
                      The default is 50; 100 turns the check off.
                    maximum: 100
                    minimum: 0
                    nullable: true
                    type: integer
                  siblingTimeout:
                    description: How long deletions wait for a broken or suspended Application before they become a hold. The default is 5m.
                    nullable: true
                    pattern: "^([0-9]+(\\.[0-9]+)?(ms|s|m|h))+$"
                    type: string
                type: object
              healthChecks:
                description: Replaces the built-in health rules for a kind.
                items:
                  properties:
                    expression:
                      description: jq, run on the live object. It gives a health status, or {status, message}.
                      type: string
                    group:
                      description: Empty for the core group.
                      type: string
                    kind:
                      type: string
                  required:
                  - expression
                  - kind
                  type: object
                type: array
              ignoreDifferences:
                description: Fields that are left to other writers once an object exists.
                items:
                  properties:
                    group:
                      description: Empty for the core group, or * for any.
                      type: string
                    jqPathExpressions:
                      items:
                        type: string
                      type: array
                    jsonPointers:
                      items:
                        type: string
                      type: array
                    kind:
                      description: A kind, or * for any.
                      type: string
                    managedFieldsManagers:
                      description: Leave every field that one of these managers holds.
                      items:
                        type: string
                      type: array
                    name:
                      type: string
                    namespace:
                      type: string
                  required:
                  - kind
                  type: object
                type: array
              info:
                description: Notes for people.
                items:
                  properties:
                    name:
                      type: string
                    value:
                      type: string
                  required:
                  - name
                  - value
                  type: object
                type: array
              interval:
                description: How often to look for a new commit. The default is 1m, and the least is 100ms.
                nullable: true
                pattern: "^([0-9]+(\\.[0-9]+)?(ms|s|m|h))+$"
                type: string
              project:
                description: Plugins see it as ARGOCD_APP_PROJECT_NAME. It restricts nothing.
                type: string
              revisionHistoryLimit:
                description: How many syncs to remember for rollback. The default is 10.
                maximum: 50
                minimum: 0
                nullable: true
                type: integer
              serviceAccountName:
                description: |-
                  The ServiceAccount of this namespace that it acts as. The default is `default`; in holdfast-system,
                  and on a cluster whose Secret is in this namespace, it is no account but the credential's own rights.
                maxLength: 253
                pattern: "^[a-z0-9.-]*$"
                type: string
              source:
                nullable: true
                properties:
                  chart:
                    description: The name of a chart in the repository.
                    nullable: true
                    type: string
                  directory:
                    description: "Short for one `directory` stage with these params: recurse, include, exclude, jsonnet."
                    nullable: true
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  helm:
                    description: Short for one `helm` stage with these params.
                    nullable: true
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  kustomize:
                    description: Short for one `kustomize` stage with these params.
                    nullable: true
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  name:
                    description: For people.
                    nullable: true
                    type: string
                  path:
                    description: The folder to render. The default is the repository's root.
                    type: string
                  plugin:
                    description: Short for one stage, in Argo CD's spelling.
                    nullable: true
                    properties:
                      env:
                        items:
                          properties:
                            name:
                              pattern: "^[A-Za-z_][A-Za-z0-9_]*$"
                              type: string
                            value:
                              description: May name Argo CD's variables, such as $ARGOCD_APP_NAME.
                              nullable: true
                              type: string
                            valueFrom:
                              nullable: true
                              properties:
                                configMapKeyRef:
                                  description: A key of an object in the Application's namespace.
                                  properties:
                                    key:
                                      type: string
                                    name:
                                      type: string
                                    optional:
                                      description: Go on without it if the key is missing, instead of refusing the render.
                                      type: boolean
                                  required:
                                  - key
                                  - name
                                  type: object
                              required:
                              - configMapKeyRef
                              type: object
                          required:
                          - name
                          type: object
                        type: array
                      name:
                        type: string
                      parameters:
                        items:
                          properties:
                            array:
                              items:
                                type: string
                              nullable: true
                              type: array
                            map:
                              additionalProperties:
                                type: string
                              nullable: true
                              type: object
                            name:
                              type: string
                            string:
                              nullable: true
                              type: string
                          required:
                          - name
                          type: object
                        type: array
                    required:
                    - name
                    type: object
                  plugins:
                    description: The pipeline. Each stage gets the objects of the one before. Without one, the folder's content decides.
                    items:
                      properties:
                        env:
                          description: Variables. They override those of `envFrom`.
                          items:
                            properties:
                              name:
                                pattern: "^[A-Za-z_][A-Za-z0-9_]*$"
                                type: string
                              value:
                                description: May name Argo CD's variables, such as $ARGOCD_APP_NAME.
                                nullable: true
                                type: string
                              valueFrom:
                                nullable: true
                                properties:
                                  configMapKeyRef:
                                    description: A key of an object in the Application's namespace.
                                    properties:
                                      key:
                                        type: string
                                      name:
                                        type: string
                                      optional:
                                        description: Go on without it if the key is missing, instead of refusing the render.
                                        type: boolean
                                    required:
                                    - key
                                    - name
                                    type: object
                                required:
                                - configMapKeyRef
                                type: object
                            required:
                            - name
                            type: object
                          type: array
                        envFrom:
                          description: ConfigMaps in the Application's namespace whose keys are all variables. Later ones override earlier ones.
                          items:
                            properties:
                              configMapRef:
                                properties:
                                  name:
                                    type: string
                                  optional:
                                    description: Go on without the ConfigMap if it is missing, instead of refusing the render.
                                    type: boolean
                                required:
                                - name
                                type: object
                            required:
                            - configMapRef
                            type: object
                          type: array
                        name:
                          description: A bundled plugin, or NAME.wasm in the controller's plugin folder.
                          minLength: 1
                          type: string
                        params:
                          description: The plugin's own settings.
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                      required:
                      - name
                      type: object
                    maxItems: 16
                    type: array
                  ref:
                    description: Lets the other sources name this one's files as $REF/path. Without a path, it renders nothing itself.
                    nullable: true
                    pattern: "^[A-Za-z0-9_-]+$"
                    type: string
                  repoURL:
                    description: A git repository, by its https or ssh URL or its path; or with chart, a chart repository or a registry.
                    minLength: 1
                    type: string
                  targetRevision:
                    description: A branch, tag, commit or range of versions. The default is HEAD, or a chart's latest release.
                    type: string
                required:
                - repoURL
                type: object
              sources:
                description: "Instead of source: several, whose objects are joined."
                items:
                  properties:
                    chart:
                      description: The name of a chart in the repository.
                      nullable: true
                      type: string
                    directory:
                      description: "Short for one `directory` stage with these params: recurse, include, exclude, jsonnet."
                      nullable: true
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    helm:
                      description: Short for one `helm` stage with these params.
                      nullable: true
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    kustomize:
                      description: Short for one `kustomize` stage with these params.
                      nullable: true
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    name:
                      description: For people.
                      nullable: true
                      type: string
                    path:
                      description: The folder to render. The default is the repository's root.
                      type: string
                    plugin:
                      description: Short for one stage, in Argo CD's spelling.
                      nullable: true
                      properties:
                        env:
                          items:
                            properties:
                              name:
                                pattern: "^[A-Za-z_][A-Za-z0-9_]*$"
                                type: string
                              value:
                                description: May name Argo CD's variables, such as $ARGOCD_APP_NAME.
                                nullable: true
                                type: string
                              valueFrom:
                                nullable: true
                                properties:
                                  configMapKeyRef:
                                    description: A key of an object in the Application's namespace.
                                    properties:
                                      key:
                                        type: string
                                      name:
                                        type: string
                                      optional:
                                        description: Go on without it if the key is missing, instead of refusing the render.
                                        type: boolean
                                    required:
                                    - key
                                    - name
                                    type: object
                                required:
                                - configMapKeyRef
                                type: object
                            required:
                            - name
                            type: object
                          type: array
                        name:
                          type: string
                        parameters:
                          items:
                            properties:
                              array:
                                items:
                                  type: string
                                nullable: true
                                type: array
                              map:
                                additionalProperties:
                                  type: string
                                nullable: true
                                type: object
                              name:
                                type: string
                              string:
                                nullable: true
                                type: string
                            required:
                            - name
                            type: object
                          type: array
                      required:
                      - name
                      type: object
                    plugins:
                      description: The pipeline. Each stage gets the objects of the one before. Without one, the folder's content decides.
                      items:
                        properties:
                          env:
                            description: Variables. They override those of `envFrom`.
                            items:
                              properties:
                                name:
                                  pattern: "^[A-Za-z_][A-Za-z0-9_]*$"
                                  type: string
                                value:
                                  description: May name Argo CD's variables, such as $ARGOCD_APP_NAME.
                                  nullable: true
                                  type: string
                                valueFrom:
                                  nullable: true
                                  properties:
                                    configMapKeyRef:
                                      description: A key of an object in the Application's namespace.
                                      properties:
                                        key:
                                          type: string
                                        name:
                                          type: string
                                        optional:
                                          description: Go on without it if the key is missing, instead of refusing the render.
                                          type: boolean
                                      required:
                                      - key
                                      - name
                                      type: object
                                  required:
                                  - configMapKeyRef
                                  type: object
                              required:
                              - name
                              type: object
                            type: array
                          envFrom:
                            description: ConfigMaps in the Application's namespace whose keys are all variables. Later ones override earlier ones.
                            items:
                              properties:
                                configMapRef:
                                  properties:
                                    name:
                                      type: string
                                    optional:
                                      description: Go on without the ConfigMap if it is missing, instead of refusing the render.
                                      type: boolean
                                  required:
                                  - name
                                  type: object
                              required:
                              - configMapRef
                              type: object
                            type: array
                          name:
                            description: A bundled plugin, or NAME.wasm in the controller's plugin folder.
                            minLength: 1
                            type: string
                          params:
                            description: The plugin's own settings.
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                        required:
                        - name
                        type: object
                      maxItems: 16
                      type: array
                    ref:
                      description: Lets the other sources name this one's files as $REF/path. Without a path, it renders nothing itself.
                      nullable: true
                      pattern: "^[A-Za-z0-9_-]+$"
                      type: string
                    repoURL:
                      description: A git repository, by its https or ssh URL or its path; or with chart, a chart repository or a registry.
                      minLength: 1
                      type: string
                    targetRevision:
                      description: A branch, tag, commit or range of versions. The default is HEAD, or a chart's latest release.
                      type: string
                  required:
                  - repoURL
                  type: object
                maxItems: 16
                type: array
              suspend:
                description: Stop rendering and syncing.
                type: boolean
              syncPolicy:
                properties:
                  automated:
                    description: Sync without being asked.
                    nullable: true
                    properties:
                      allowEmpty:
                        description: Accept a render with no objects. Its deletions still pass the guard.
                        type: boolean
                      enabled:
                        description: False turns automation off and keeps these settings.
                        nullable: true
                        type: boolean
                      prune:
                        description: Delete what is no longer rendered, if the guard agrees.
                        type: boolean
                      selfHeal:
                        description: Undo changes made in the cluster.
                        type: boolean
                    type: object
                  managedNamespaceMetadata:
                    description: "Not supported: an Application that sets it is refused. Declare the Namespace in git instead."
                    nullable: true
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  retry:
                    properties:
                      backoff:
                        properties:
                          duration:
                            description: The first pause. The default is 5s.
                            nullable: true
                            pattern: "^([0-9]+(\\.[0-9]+)?(ms|s|m|h))+$"
                            type: string
                          factor:
                            description: What each pause is multiplied by. The default is 2.
                            minimum: 1
                            nullable: true
                            type: integer
                          maxDuration:
                            description: The longest pause. The default is 3m.
                            nullable: true
                            pattern: "^([0-9]+(\\.[0-9]+)?(ms|s|m|h))+$"
                            type: string
                        type: object
                      limit:
                        description: |-
                          Retries after the first attempt; negative for no limit.
                          The default is 5 for a sync that runs hooks or was asked for, and otherwise no limit.
                        format: int64
                        nullable: true
                        type: integer
                    type: object
                  syncOptions:
                    description: Argo CD's options, such as CreateNamespace=true.
                    items:
                      type: string
                    type: array
                  timeout:
                    description: How long a sync may wait for one wave or hook. The default is 10m.
                    nullable: true
                    pattern: "^([0-9]+(\\.[0-9]+)?(ms|s|m|h))+$"
                    type: string
                type: object
            type: object
          status:
            nullable: true
            properties:
              conditions:
                description: Ready, Rendered, DeletionHeld, and Conflict while there is one.
                items:
                  description: Condition contains details for one aspect of the current state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: lastTransitionTime is the last time the condition transitioned from one status to another. This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: message is a human readable message indicating details about the transition. This may be an empty string.
                      type: string
                    observedGeneration:
                      description: observedGeneration represents the .metadata.generation that the condition was set based upon. For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date with respect to the current state of the instance.
                      format: int64
                      type: integer
                    reason:
                      description: reason contains a programmatic identifier indicating the reason for the condition's last transition. Producers of specific condition types may define expected values and meanings for this field, and whether the values are considered a guaranteed API. The value should be a CamelCase string. This field may not be empty.
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              drift:
                description: The 20 latest changes that others made to rendered fields.
                items:
                  properties:
                    field:
                      description: Empty if the object was deleted.
                      type: string
                    manager:
                      description: Who wrote it. Empty if the API server kept no record, as when a field is removed.
                      type: string
                    object:
                      type: string
                    reverted:
                      type: boolean
                    time:
                      description: Time is a wrapper around time.Time which supports correct marshaling to YAML and JSON.  Wrappers are provided for many of the factory methods that the time package offers.
                      format: date-time
                      type: string
                  required:
                  - object
                  - reverted
                  - time
                  type: object
                type: array
              health:
                properties:
                  message:
                    type: string
                  status:
                    enum:
                    - Healthy
                    - Suspended
                    - Progressing
                    - Missing
                    - Degraded
                    - Unknown
                    type: string
                type: object
              history:
                description: Past syncs, oldest first.
                items:
                  properties:
                    deployedAt:
                      description: Time is a wrapper around time.Time which supports correct marshaling to YAML and JSON.  Wrappers are provided for many of the factory methods that the time package offers.
                      format: date-time
                      type: string
                    id:
                      minimum: 0
                      type: integer
                    revision:
                      type: string
                  required:
                  - deployedAt
                  - id
                  - revision
                  type: object
                type: array
              hold:
                nullable: true
                properties:
                  approve:
                    description: The command that releases the hold.
                    type: string
                  count:
                    minimum: 0
                    type: integer
                  id:
                    type: string
                  objects:
                    description: Up to 200 of the objects. `holdfast why APP` lists them all.
                    items:
                      properties:
                        group:
                          type: string
                        kind:
                          type: string
                        message:
                          type: string
                        name:
                          type: string
                        namespace:
                          type: string
                      required:
                      - kind
                      - name
                      type: object
                    type: array
                  revision:
                    type: string
                  rules:
                    description: The rules that fired.
                    items:
                      type: string
                    type: array
                  since:
                    description: Time is a wrapper around time.Time which supports correct marshaling to YAML and JSON.  Wrappers are provided for many of the factory methods that the time package offers.
                    format: date-time
                    type: string
                required:
                - approve
                - count
                - id
                - objects
                - revision
                - rules
                - since
                type: object
              kept:
                description: Up to 50 objects that are no longer rendered but are not deleted, with why.
                items:
                  properties:
                    group:
                      type: string
                    kind:
                      type: string
                    message:
                      type: string
                    name:
                      type: string
                    namespace:
                      type: string
                  required:
                  - kind
                  - name
                  type: object
                type: array
              kinds:
                description: Up to 100 kinds that it has objects of, so that they can be found by their label.
                items:
                  properties:
                    count:
                      description: How many have been written, hooks apart.
                      minimum: 0
                      type: integer
                    group:
                      type: string
                    kind:
                      type: string
                    namespaces:
                      description: Empty if the kind is cluster-scoped, or is in more than 20 namespaces.
                      items:
                        type: string
                      type: array
                  required:
                  - count
                  - kind
                  type: object
                type: array
              objects:
                description: How many objects are rendered.
                minimum: 0
                type: integer
              observedGeneration:
                format: int64
                type: integer
              outOfSync:
                description: Up to 50 objects that differ from git, with why.
                items:
                  properties:
                    group:
                      type: string
                    kind:
                      type: string
                    message:
                      type: string
                    name:
                      type: string
                    namespace:
                      type: string
                  required:
                  - kind
                  - name
                  type: object
                type: array
              request:
                description: The latest request from `holdfast sync`, `rollback` or `resume` that was taken up.
                type: string
              sync:
                properties:
                  revision:
                    description: The commit that the cluster was compared with.
                    type: string
                  status:
                    enum:
                    - Synced
                    - OutOfSync
                    - Unknown
                    type: string
                type: object
            type: object
        required:
        - spec
        title: Application
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: approvals.holdfast.dev
spec:
  group: holdfast.dev
  names:
    categories:
    - holdfast
    kind: Approval
    plural: approvals
    singular: approval
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: ".spec.holdID"
      name: Hold
      type: string
    - jsonPath: ".status.state"
      name: State
      type: string
    - jsonPath: ".metadata.creationTimestamp"
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Releases one hold, once.
        properties:
          spec:
            description: Releases one hold, once.
            properties:
              applicationUID:
                description: The Application's `metadata.uid`.
                maxLength: 64
                minLength: 1
                type: string
              holdID:
                description: The Application's `status.hold.id`.
                maxLength: 64
                minLength: 1
                type: string
            required:
            - applicationUID
            - holdID
            type: object
            x-kubernetes-validations:
            - message: an Approval cannot be edited
              rule: self == oldSelf
          status:
            nullable: true
            properties:
              state:
                enum:
                - Used
                - Lapsed
                type: string
              time:
                description: Time is a wrapper around time.Time which supports correct marshaling to YAML and JSON.  Wrappers are provided for many of the factory methods that the time package offers.
                format: date-time
                type: string
            required:
            - state
            - time
            type: object
        required:
        - spec
        title: Approval
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: plugins.holdfast.dev
spec:
  group: holdfast.dev
  names:
    categories:
    - holdfast
    kind: Plugin
    plural: plugins
    shortNames:
    - hfplugin
    singular: plugin
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: ".status.version"
      name: Version
      type: string
    - jsonPath: ".status.conditions[0].reason"
      name: Reason
      type: string
    - jsonPath: ".status.conditions[0].message"
      name: Message
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: A WebAssembly component that Applications name in their pipelines.
        properties:
          spec:
            description: A plugin of your own, which the Applications of its namespace name in their pipelines.
            properties:
              digest:
                description: The SHA-256 of the component, as `holdfast plugin push` and `inspect` print it.
                pattern: "^sha256:[0-9a-f]{64}$"
                type: string
              git:
                description: A file in a git repository.
                nullable: true
                properties:
                  path:
                    type: string
                  repoURL:
                    type: string
                  targetRevision:
                    description: A branch, tag or commit. The default is HEAD.
                    type: string
                required:
                - path
                - repoURL
                type: object
              grants:
                description: What it may do. The default is nothing.
                items:
                  description: |-
                    `cluster` reads the destination namespace and cluster-scoped kinds, `all-namespaces` any namespace,
                    and `secrets` the SecretStores.
                  enum:
                  - cluster
                  - all-namespaces
                  - secrets
                  type: string
                type: array
              limits:
                description: For one run. The defaults are the controller's.
                properties:
                  memoryMiB:
                    maximum: 4096
                    minimum: 16
                    nullable: true
                    type: integer
                  timeout:
                    nullable: true
                    pattern: "^([0-9]+(\\.[0-9]+)?(ms|s|m|h))+$"
                    type: string
                type: object
              oci:
                description: An OCI reference, such as registry.example.com/plugins/team:1.0.0.
                nullable: true
                type: string
              url:
                description: An https URL of the component.
                nullable: true
                type: string
            required:
            - digest
            type: object
            x-kubernetes-validations:
            - message: set one of oci, url and git
              rule: "[has(self.oci), has(self.url), has(self.git)].filter(set, set).size() == 1"
          status:
            nullable: true
            properties:
              conditions:
                description: Ready, with the reason if it is not.
                items:
                  description: Condition contains details for one aspect of the current state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: lastTransitionTime is the last time the condition transitioned from one status to another. This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: message is a human readable message indicating details about the transition. This may be an empty string.
                      type: string
                    observedGeneration:
                      description: observedGeneration represents the .metadata.generation that the condition was set based upon. For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date with respect to the current state of the instance.
                      format: int64
                      type: integer
                    reason:
                      description: reason contains a programmatic identifier indicating the reason for the condition's last transition. Producers of specific condition types may define expected values and meanings for this field, and whether the values are considered a guaranteed API. The value should be a CamelCase string. This field may not be empty.
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
              digest:
                type: string
              observedGeneration:
                format: int64
                type: integer
              summary:
                type: string
              version:
                description: These three are of the component that is loaded.
                type: string
            type: object
        required:
        - spec
        title: Plugin
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: secretstores.holdfast.dev
spec:
  group: holdfast.dev
  names:
    categories:
    - holdfast
    kind: SecretStore
    plural: secretstores
    shortNames:
    - hfstore
    singular: secretstore
  scope: Namespaced
  versions:
  - name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Where the Applications of one namespace get secrets from.
        properties:
          spec:
            description: Where the Applications of one namespace get secrets from.
            properties:
              age:
                description: Keys for the sops plugin.
                nullable: true
                properties:
                  keys:
                    description: One or more keys, as age-keygen writes them.
                    properties:
                      key:
                        type: string
                      name:
                        type: string
                    required:
                    - key
                    - name
                    type: object
                required:
                - keys
                type: object
              kubernetes:
                description: The Secrets of this namespace. A path is a Secret's name.
                nullable: true
                type: object
              paths:
                description: Only these paths, and those below them, may be read. A * stands for one part of a path.
                items:
                  type: string
                nullable: true
                type: array
              refreshInterval:
                description: How often Vault is read again. The default is 5m, and the least is 1s.
                nullable: true
                pattern: "^([0-9]+(\\.[0-9]+)?(ms|s|m|h))+$"
                type: string
              vault:
                nullable: true
                properties:
                  auth:
                    description: One way to log in.
                    maxProperties: 1
                    minProperties: 1
                    properties:
                      appRole:
                        nullable: true
                        properties:
                          mount:
                            description: The default is approle.
                            nullable: true
                            type: string
                          roleID:
                            type: string
                          secretID:
                            description: A key of a Secret in the store's namespace.
                            properties:
                              key:
                                type: string
                              name:
                                type: string
                            required:
                            - key
                            - name
                            type: object
                        required:
                        - roleID
                        - secretID
                        type: object
                      kubernetes:
                        nullable: true
                        properties:
                          audience:
                            description: The token's audience, which the API server must not accept. The default is vault.
                            nullable: true
                            type: string
                          mount:
                            description: The default is kubernetes.
                            nullable: true
                            type: string
                          role:
                            type: string
                          serviceAccount:
                            description: "One of this namespace, annotated holdfast.dev/vault-login: \"true\"."
                            type: string
                        required:
                        - role
                        - serviceAccount
                        type: object
                      token:
                        description: A key of a Secret in the store's namespace.
                        nullable: true
                        properties:
                          key:
                            type: string
                          name:
                            type: string
                        required:
                        - key
                        - name
                        type: object
                      userpass:
                        nullable: true
                        properties:
                          mount:
                            description: The default is userpass.
                            nullable: true
                            type: string
                          password:
                            description: A key of a Secret in the store's namespace.
                            properties:
                              key:
                                type: string
                              name:
                                type: string
                            required:
                            - key
                            - name
                            type: object
                          username:
                            type: string
                        required:
                        - password
                        - username
                        type: object
                    type: object
                  caBundle:
                    description: PEM certificates to trust instead of the system's.
                    nullable: true
                    type: string
                  namespace:
                    description: A Vault Enterprise namespace.
                    nullable: true
                    type: string
                  server:
                    pattern: "^https?://[^@?#]+$"
                    type: string
                  timeout:
                    description: How long one request may take. The default is 10s.
                    nullable: true
                    pattern: "^([0-9]+(\\.[0-9]+)?(ms|s|m|h))+$"
                    type: string
                required:
                - auth
                - server
                type: object
            type: object
            x-kubernetes-validations:
            - message: set one of vault, kubernetes and age
              rule: "[has(self.vault), has(self.kubernetes), has(self.age)].filter(set, set).size() == 1"
            - message: a kubernetes store must list its Secrets in paths
              rule: "!has(self.kubernetes) || has(self.paths)"
        required:
        - spec
        title: SecretStore
        type: object
    served: true
    storage: true
