# The fields behind feature gates. Each example is merged into a minimal pod or
# Service: to probe a server, and to test this table against real ones. In an
# example, "container" is merged into the pod's one container. A field comes
# before those that lie inside it, and a gate before those that are "within" it.
fields:
  - gate: PodHostIPs
    kind: Pod
    paths: ["*.env[].valueFrom.fieldRef.fieldPath"]
    values: [status.hostIPs]
    rejected: true
    downgrade: status.hostIP
    loses: on a dual-stack node, the address of the second family
    example: {container: {env: [{name: A, valueFrom: {fieldRef: {fieldPath: status.hostIPs}}}]}}
  - gate: SidecarContainers
    kind: Pod
    paths: ["initContainers[].restartPolicy"]
    rejectedWith: [livenessProbe, readinessProbe, startupProbe, lifecycle]
    example: {initContainers: [{name: s, image: i, restartPolicy: Always}]}
  - gate: ImageVolume
    kind: Pod
    paths: ["volumes[].image"]
    example: {volumes: [{name: v, image: {reference: i}}]}
  - {gate: UserNamespacesStatelessPodsSupport, versions: ..1.27, kind: Pod, paths: [hostUsers], example: {hostUsers: false}}
  - {gate: UserNamespacesSupport, versions: 1.28.., kind: Pod, paths: [hostUsers], example: {hostUsers: false}}
  - &hostNetwork
    gate: UserNamespacesHostNetworkSupport
    within: UserNamespacesSupport
    versions: 1.28..
    kind: Pod
    paths: [hostNetwork]
    values: ["true"]
    beside: {hostUsers: "false"}
    rejected: true
    example: {hostUsers: false, hostNetwork: true}
  - {<<: *hostNetwork, within: UserNamespacesStatelessPodsSupport, versions: ..1.27}
  - gate: RecursiveReadOnlyMounts
    kind: Pod
    paths: ["*.volumeMounts[].recursiveReadOnly"]
    example:
      volumes: [{name: v, emptyDir: {}}]
      container: {volumeMounts: [{name: v, mountPath: /v, readOnly: true, recursiveReadOnly: IfPossible}]}
  - gate: PodLifecycleSleepAction
    kind: Pod
    paths: ["*.lifecycle.preStop.sleep", "*.lifecycle.postStart.sleep"]
    rejectedIn: ..1.29 # they keep the emptied hook, which is not valid
    example: {container: {lifecycle: {preStop: {sleep: {seconds: 1}}}}}
  - gate: PodLifecycleSleepActionAllowZero
    within: PodLifecycleSleepAction
    kind: Pod
    paths: ["*.lifecycle.preStop.sleep.seconds", "*.lifecycle.postStart.sleep.seconds"]
    values: ["0"]
    rejected: true
    downgrade: "1"
    loses: the hook now waits one second
    example: {container: {lifecycle: {preStop: {sleep: {seconds: 0}}}}}
  - gate: InPlacePodVerticalScaling
    kind: Pod
    paths: ["*.resizePolicy"]
    example: {container: {resizePolicy: [{resourceName: cpu, restartPolicy: RestartContainer}]}}
  - {gate: PodLevelResources, kind: Pod, paths: [resources], example: {resources: {limits: {cpu: "1"}}}}
  - gate: AppArmorFields
    kind: Pod
    paths: [securityContext.appArmorProfile, "*.securityContext.appArmorProfile"]
    example: {securityContext: {appArmorProfile: {type: Unconfined}}}
  - gate: SupplementalGroupsPolicy
    kind: Pod
    paths: [securityContext.supplementalGroupsPolicy]
    example: {securityContext: {supplementalGroupsPolicy: Strict}}
  - gate: SELinuxChangePolicy
    kind: Pod
    paths: [securityContext.seLinuxChangePolicy]
    example: {securityContext: {seLinuxChangePolicy: Recursive}}
  - gate: SELinuxMount
    within: SELinuxChangePolicy
    kind: Pod
    paths: [securityContext.seLinuxChangePolicy]
    values: [MountOption]
    rejected: true
    example: {securityContext: {seLinuxChangePolicy: MountOption}}
  - gate: ProcMountType
    kind: Pod
    paths: ["*.securityContext.procMount"]
    values: [Unmasked]
    example: {hostUsers: false, container: {securityContext: {procMount: Unmasked}}}
  - gate: MatchLabelKeysInPodAffinity
    kind: Pod
    paths:
      - affinity.podAffinity.requiredDuringSchedulingIgnoredDuringExecution[].matchLabelKeys
      - affinity.podAffinity.requiredDuringSchedulingIgnoredDuringExecution[].mismatchLabelKeys
      - affinity.podAffinity.preferredDuringSchedulingIgnoredDuringExecution[].podAffinityTerm.matchLabelKeys
      - affinity.podAffinity.preferredDuringSchedulingIgnoredDuringExecution[].podAffinityTerm.mismatchLabelKeys
      - affinity.podAntiAffinity.requiredDuringSchedulingIgnoredDuringExecution[].matchLabelKeys
      - affinity.podAntiAffinity.requiredDuringSchedulingIgnoredDuringExecution[].mismatchLabelKeys
      - affinity.podAntiAffinity.preferredDuringSchedulingIgnoredDuringExecution[].podAffinityTerm.matchLabelKeys
      - affinity.podAntiAffinity.preferredDuringSchedulingIgnoredDuringExecution[].podAffinityTerm.mismatchLabelKeys
    example:
      affinity: {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: z, labelSelector: {matchLabels: {a: b}}, matchLabelKeys: [c]}]}}
  - gate: MatchLabelKeysInPodTopologySpread
    kind: Pod
    paths: ["topologySpreadConstraints[].matchLabelKeys"]
    example: {topologySpreadConstraints: [{maxSkew: 1, topologyKey: z, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {a: b}}, matchLabelKeys: [c]}]}
  - gate: NodeInclusionPolicyInPodTopologySpread
    kind: Pod
    paths: ["topologySpreadConstraints[].nodeAffinityPolicy", "topologySpreadConstraints[].nodeTaintsPolicy"]
    example: {topologySpreadConstraints: [{maxSkew: 1, topologyKey: z, whenUnsatisfiable: DoNotSchedule, nodeAffinityPolicy: Ignore}]}
  - gate: MinDomainsInPodTopologySpread
    kind: Pod
    paths: ["topologySpreadConstraints[].minDomains"]
    example: {topologySpreadConstraints: [{maxSkew: 1, topologyKey: z, whenUnsatisfiable: DoNotSchedule, minDomains: 2}]}
  - {gate: PodSchedulingReadiness, kind: Pod, paths: [schedulingGates], example: {schedulingGates: [{name: g}]}}
  - gate: DynamicResourceAllocation
    kind: Pod
    paths: [resourceClaims, "*.resources.claims"]
    example: {resourceClaims: [{name: r, resourceClaimName: r, source: {resourceClaimName: r}}]}
  - gate: ContainerStopSignals
    kind: Pod
    paths: ["*.lifecycle.stopSignal"]
    example: {os: {name: linux}, container: {lifecycle: {stopSignal: SIGUSR1}}}
  - {gate: HostnameOverride, kind: Pod, paths: [hostnameOverride], example: {hostnameOverride: h}}
  - gate: ContainerRestartRules
    kind: Pod
    paths: ["*.restartPolicyRules"]
    example: {container: {restartPolicy: Never, restartPolicyRules: [{action: Restart, exitCodes: {operator: In, values: [1]}}]}}
  - gate: ContainerRestartRules
    kind: Pod
    paths: ["containers[].restartPolicy"]
    rejectedIn: 1.28..1.33 # they know the key, but only for sidecars
    example: {container: {restartPolicy: Never}}
  - gate: ContainerRestartRules
    kind: Pod
    paths: ["initContainers[].restartPolicy"]
    values: [Never, OnFailure]
    rejectedIn: 1.28..1.33
    example: {initContainers: [{name: s, image: i, restartPolicy: Never}]}
  - gate: RestartAllContainersOnContainerExits
    within: ContainerRestartRules
    kind: Pod
    paths: ["*.restartPolicyRules[].action"]
    values: [RestartAllContainers]
    rejected: true
    example: {container: {restartPolicy: Never, restartPolicyRules: [{action: RestartAllContainers, exitCodes: {operator: In, values: [1]}}]}}
  - gate: RestartAllContainersOnContainerExits
    within: ContainerRestartRules
    kind: Pod
    paths: ["initContainers[].restartPolicyRules"]
    beside: {restartPolicy: Always}
    rejected: true
    example:
      initContainers: [{name: s, image: i, restartPolicy: Always, restartPolicyRules: [{action: RestartAllContainers, exitCodes: {operator: In, values: [1]}}]}]
  - gate: RelaxedEnvironmentVariableValidation
    kind: Pod
    paths: ["*.env[].name", "*.envFrom[].prefix"]
    pattern: ^[0-9]|[^-._a-zA-Z0-9]
    rejected: true
    example: {container: {env: [{name: "a:b"}]}}
  - gate: RelaxedDNSSearchValidation
    kind: Pod
    paths: ["dnsConfig.searches[]"]
    pattern: ^\.$|_
    rejected: true
    example: {dnsConfig: {searches: [_a.example]}}
  - gate: ProbeTerminationGracePeriod
    kind: Pod
    paths: ["*.livenessProbe.terminationGracePeriodSeconds", "*.startupProbe.terminationGracePeriodSeconds"]
    example: {container: {livenessProbe: {tcpSocket: {port: 1}, terminationGracePeriodSeconds: 1}}}
  - gate: ReadWriteOncePod
    kind: Pod
    paths: ["volumes[].ephemeral.volumeClaimTemplate.spec.accessModes[]"]
    values: [ReadWriteOncePod]
    rejected: true
    example: {volumes: [{name: v, ephemeral: {volumeClaimTemplate: {spec: {accessModes: [ReadWriteOncePod], resources: {requests: {storage: 1Gi}}}}}}]}
  - gate: EnvFiles
    kind: Pod
    paths: ["*.env[].valueFrom.fileKeyRef"]
    rejected: true # the emptied valueFrom is not valid
    example:
      volumes: [{name: v, emptyDir: {}}]
      container: {env: [{name: A, valueFrom: {fileKeyRef: {volumeName: v, path: p, key: K}}}]}
  - gate: ClusterTrustBundleProjection
    kind: Pod
    paths: ["volumes[].projected.sources[].clusterTrustBundle"]
    example: {volumes: [{name: v, projected: {sources: [{clusterTrustBundle: {name: b, path: p}}]}}]}
  - gate: PodCertificateRequest
    kind: Pod
    paths: ["volumes[].projected.sources[].podCertificate"]
    example: {volumes: [{name: v, projected: {sources: [{podCertificate: {signerName: a.example/b, keyType: ED25519, credentialBundlePath: p}}]}}]}
  - gate: TaintTolerationComparisonOperators
    kind: Pod
    paths: ["tolerations[].operator"]
    values: [Lt, Gt]
    rejected: true
    example: {tolerations: [{key: k, operator: Gt, value: "1"}]}
  - {gate: GenericWorkload, versions: ..1.35, kind: Pod, paths: [workloadRef], example: {workloadRef: {name: w, podGroup: g}}}
  - {gate: GenericWorkload, versions: 1.36.., kind: Pod, paths: [schedulingGroup], example: {schedulingGroup: {podGroupName: g}}}
  - {gate: EvictionRequestAPI, kind: Pod, paths: [evictionResponders], example: {evictionResponders: [{name: a.example/b, priority: 10000}]}}
  - {gate: EmptyDirVolumeMode, kind: Pod, paths: ["volumes[].emptyDir.mode"], example: {volumes: [{name: v, emptyDir: {mode: 448}}]}}
  - gate: VolumeBindMountOptions
    kind: Pod
    paths: ["*.volumeMounts[].bindMountOptions"]
    example:
      volumes: [{name: v, emptyDir: {}}]
      container: {volumeMounts: [{name: v, mountPath: /v, bindMountOptions: [noexec]}]}
  - gate: AtomicWriteVolumeUserFields
    kind: Pod
    paths:
      - volumes[].secret.defaultUser
      - volumes[].secret.items[].user
      - volumes[].configMap.defaultUser
      - volumes[].configMap.items[].user
      - volumes[].downwardAPI.defaultUser
      - volumes[].downwardAPI.items[].user
      - volumes[].projected.defaultUser
      - volumes[].projected.sources[].secret.items[].user
      - volumes[].projected.sources[].configMap.items[].user
      - volumes[].projected.sources[].downwardAPI.items[].user
      - volumes[].projected.sources[].serviceAccountToken.user
      - volumes[].projected.sources[].clusterTrustBundle.user
      - volumes[].projected.sources[].podCertificate.user
    example: {volumes: [{name: v, secret: {secretName: s, defaultUser: 1000}}]}
  - gate: H2CContainerProbe
    kind: Pod
    paths:
      - "*.readinessProbe.httpGet.protocol"
      - "*.livenessProbe.httpGet.protocol"
      - "*.startupProbe.httpGet.protocol"
      - "*.lifecycle.postStart.httpGet.protocol"
      - "*.lifecycle.preStop.httpGet.protocol"
    example: {container: {readinessProbe: {httpGet: {port: 1, protocol: HTTP2}}}}
  - gate: GRPCContainerProbeTLS
    kind: Pod
    paths: ["*.readinessProbe.grpc.mode", "*.livenessProbe.grpc.mode", "*.startupProbe.grpc.mode"]
    example: {container: {readinessProbe: {grpc: {port: 1, mode: TLS}}}}
  - {gate: ServiceTrafficDistribution, kind: Service, paths: [trafficDistribution], example: {trafficDistribution: PreferClose}}
  - gate: PreferSameTrafficDistribution
    within: ServiceTrafficDistribution
    kind: Service
    paths: [trafficDistribution]
    values: [PreferSameZone, PreferSameNode]
    rejected: true
    downgrade: PreferClose
    loses: traffic prefers the zone, never the node
    example: {trafficDistribution: PreferSameZone}
