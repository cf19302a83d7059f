"""Keys of Hadoop's answers that have no counterpart in Treadle, by route. Any other missing key is a failure."""

_BY_ROUTE = {
    "info": """
        rmStateStoreName resourceManagerVersionBuiltOn hadoopBuildVersion hadoopVersionBuiltOn
        haZooKeeperConnectionState
    """,
    "metrics": """
        utilizedMB utilizedMBPercent utilizedVirtualCores utilizedVirtualCoresPercent rmSchedulerBusyPercent
        containerAssignedPerSecond rmEventQueueSize schedulerEventQueueSize
    """,
    "nodes": "version lastHealthUpdate memUtilization cpuUtilization resourceUtilization allocationTags",
    "apps": """
        trackingUI trackingUrl amRPCAddress amContainerLogs amHostHttpAddress amNodeLabelExpression masterNodeId
        reservedMB reservedVCores queueUsagePercentage memorySeconds vcoreSeconds resourceSecondsMap
        preemptedResourceMB preemptedResourceVCores numNonAMContainerPreempted numAMContainerPreempted
        preemptedMemorySeconds preemptedVcoreSeconds logAggregationStatus resourceInfo resourceRequests timeouts
    """,
    "scheduler": """
        health queueCapacityVectorInfo isAbsoluteResource hideReservationQueues reservedContainers reserved pending
        configuredMinResource configuredMaxResource maximumAllocation queueAcls queuePriority defaultPriority
        maxAMLimitPercentage amUsed amLimit userAmLimit configuredMaxAMResourceLimit AMResourceLimit usedAMResource
        userAMResourceLimit autoCreateChildQueueEnabled leafQueueTemplate creationMethod autoCreationEligibility
        autoQueueTemplateProperties autoQueueParentTemplateProperties autoQueueLeafTemplateProperties
        isAutoCreatedLeafQueue maxApplications maxApplicationsPerUser users userLimit userLimitFactor
        intraQueuePreemptionDisabled maxApplicationLifetime defaultApplicationLifetime
    """,
}


def left_out(route: str) -> set[str]:
    return set(_BY_ROUTE.get(route.partition("/")[0].partition("?")[0], "").split())
