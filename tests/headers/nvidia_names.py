"""What NVIDIA's headers call each thing that src/device/*_api.hpp declares."""


def named(prefix, pairs):
    """ "Ours=THEIRS ..." for the constants kOurs and `prefix` + THEIRS."""
    return {f"k{ours}": prefix + theirs for ours, theirs in (pair.split("=") for pair in pairs.split())}


CONSTANTS = {
    "cuda": {
        **named("CUDA_ERROR_", "InvalidValue=INVALID_VALUE OutOfMemory=OUT_OF_MEMORY NoDevice=NO_DEVICE"),
        **named("CUDA_ERROR_", "InvalidDevice=INVALID_DEVICE NotReady=NOT_READY"),
        "kLimitPersistingL2Bytes": "CU_LIMIT_PERSISTING_L2_CACHE_SIZE",
        **named(
            "CU_DEVICE_ATTRIBUTE_",
            """DeviceClockKhz=CLOCK_RATE DeviceMultiprocessors=MULTIPROCESSOR_COUNT DeviceL2Bytes=L2_CACHE_SIZE
            DeviceMemoryClockKhz=MEMORY_CLOCK_RATE DeviceMemoryBusBits=GLOBAL_MEMORY_BUS_WIDTH
            DeviceMajor=COMPUTE_CAPABILITY_MAJOR DeviceMinor=COMPUTE_CAPABILITY_MINOR
            DeviceThreadsPerMultiprocessor=MAX_THREADS_PER_MULTIPROCESSOR""",
        ),
        **named(
            "CU_FUNC_ATTRIBUTE_",
            """FunctionSharedBytes=SHARED_SIZE_BYTES FunctionLocalBytes=LOCAL_SIZE_BYTES FunctionRegisters=NUM_REGS
            FunctionMaxDynamicSharedBytes=MAX_DYNAMIC_SHARED_SIZE_BYTES""",
        ),
        **named("CU_JIT_", "JitErrorLog=ERROR_LOG_BUFFER JitErrorLogSize=ERROR_LOG_BUFFER_SIZE_BYTES"),
        "kHostMemoryMapped": "CU_MEMHOSTALLOC_DEVICEMAP",
    },
    "cupti": {
        **named(
            "CUPTI_ACTIVITY_",
            """KindMemcpy=KIND_MEMCPY KindMemset=KIND_MEMSET KindSerialKernel=KIND_KERNEL KindPeerMemcpy=KIND_MEMCPY2
            KindConcurrentKernel=KIND_CONCURRENT_KERNEL BuffersComeCleared=ATTR_ZEROED_OUT_ACTIVITY_BUFFER
            FlushForced=FLAG_FLUSH_FORCED""",
        ),
        **named(
            "CUPTI_",
            """Success=SUCCESS AnotherSubscriber=ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED Exit=API_EXIT
            DriverDomain=CB_DOMAIN_DRIVER_API ResourceDomain=CB_DOMAIN_RESOURCE
            ModuleUnloading=CBID_RESOURCE_MODULE_UNLOAD_STARTING
            GetFunctionCallback=DRIVER_TRACE_CBID_cuModuleGetFunction""",
        ),
        **named(
            "CUPTI_ERROR_",
            """NoMoreRecords=MAX_LIMIT_REACHED VirtualDevice=VIRTUALIZED_DEVICE_NOT_SUPPORTED
            FirstUnsupportedDevice=VIRTUALIZED_DEVICE_INSUFFICIENT_PRIVILEGES
            LastUnsupportedDevice=WSL_DEVICE_NOT_SUPPORTED NotCompatible=NOT_COMPATIBLE""",
        ),
        "kKernelNodeType": "CU_GRAPH_NODE_TYPE_KERNEL",
        "kKernelGraphNodeOffset": "offsetof(CUpti_ActivityKernel#, graphNodeId)",
        "kTransferGraphNodeOffset": [f"offsetof(CUpti_Activity{kind}#, graphNodeId)" for kind in ["Memcpy", "Memset"]],
        "kPeerCorrelationOffset": "offsetof(CUpti_ActivityMemcpyPtoP#, correlationId)",
        "kPeerGraphNodeOffset": "offsetof(CUpti_ActivityMemcpyPtoP#, graphNodeId)",
    },
    "profiler": {
        **named("CUPTI_ERROR_", "HardwareBusy=HARDWARE_BUSY NoPrivileges=INSUFFICIENT_PRIVILEGES"),
        **named(
            "CUPTI_",
            """UserRange=UserRange UserReplay=UserReplay ModuleProfiled=CBID_RESOURCE_MODULE_PROFILED
            Continuous=PC_SAMPLING_COLLECTION_MODE_CONTINUOUS ReasonNameBytes=STALL_REASON_STRING_SIZE""",
        ),
        **{
            f"kLaunch{ours}{thread}": f"CUPTI_DRIVER_TRACE_CBID_cuLaunch{theirs}{suffix}"
            for ours, theirs in [("", "Kernel"), ("Cooperative", "CooperativeKernel"), ("Extended", "KernelEx")]
            for thread, suffix in [("", ""), ("PerThread", "_ptsz")]
        },
        **named(
            "CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_",
            """SamplingPeriod=SAMPLING_PERIOD StallReasons=STALL_REASON HardwareBufferSize=HARDWARE_BUFFER_SIZE
            CollectionMode=COLLECTION_MODE StartAndStop=ENABLE_START_STOP_CONTROL DataBuffer=SAMPLING_DATA_BUFFER""",
        ),
    },
    "cublas": {
        **named("CUBLAS_STATUS_", "InvalidValue=INVALID_VALUE NotSupported=NOT_SUPPORTED"),
        **named("CUDA_R_", "TypeF32=32F TypeF64=64F TypeF16=16F TypeS8=8I TypeS32=32I TypeBf16=16BF"),
        **named("CUDA_R_", "TypeE4m3=8F_E4M3 TypeE5m2=8F_E5M2"),
        **named("CUBLAS_COMPUTE_", "ComputeF16=16F ComputeF32=32F ComputeF64=64F ComputeS32=32I"),
        "kComputeTf32": "CUBLAS_COMPUTE_32F_FAST_TF32",
        **named(
            "CUBLASLT_",
            """ProductTransposeA=MATMUL_DESC_TRANSA ProductTransposeB=MATMUL_DESC_TRANSB
            LayoutBatchCount=MATRIX_LAYOUT_BATCH_COUNT LayoutBatchStride=MATRIX_LAYOUT_STRIDED_BATCH_OFFSET
            PreferenceWorkspaceBytes=MATMUL_PREF_MAX_WORKSPACE_BYTES ReductionInPlace=REDUCTION_SCHEME_INPLACE
            ReductionInWorkspace=REDUCTION_SCHEME_COMPUTE_TYPE""",
        ),
        **named(
            "CUBLASLT_ALGO_CONFIG_",
            """AlgorithmId=ID AlgorithmTile=TILE_ID AlgorithmSplitK=SPLITK_NUM AlgorithmReduction=REDUCTION_SCHEME
            AlgorithmSwizzle=CTA_SWIZZLING AlgorithmCustom=CUSTOM_OPTION AlgorithmStages=STAGES_ID""",
        ),
    },
    "nvml": {
        **named("NVML_", "InsufficientSize=ERROR_INSUFFICIENT_SIZE ClockSm=CLOCK_SM"),
        "kValueUnsignedInt": "NVML_VALUE_TYPE_UNSIGNED_INT",
        **named(
            "nvmlClocksThrottleReason",
            """ReasonPowerCap=SwPowerCap ReasonHardwareSlowdown=HwSlowdown ReasonSoftwareThermal=SwThermalSlowdown
            ReasonHardwareThermal=HwThermalSlowdown ReasonPowerBrake=HwPowerBrakeSlowdown""",
        ),
        **named("nvmlClocksEventReason", "ReasonBoardLimit=BoardLimit ReasonReliability=Reliability"),
        **named(
            "NVML_FI_DEV_",
            """FieldPowerCap=PERF_POLICY_POWER FieldInstantPower=POWER_INSTANT
            FieldSoftwareThermal=CLOCKS_EVENT_REASON_SW_THERM_SLOWDOWN
            FieldHardwareThermal=CLOCKS_EVENT_REASON_HW_THERM_SLOWDOWN
            FieldPowerBrake=CLOCKS_EVENT_REASON_HW_POWER_BRAKE_SLOWDOWN""",
        ),
    },
    "nvtx": {
        **named("NVTX_", "CallbacksTable=ETID_CALLBACKS CoreModule=CB_MODULE_CORE DomainModule=CB_MODULE_CORE2"),
        **named("NVTX_MESSAGE_TYPE_", "AsciiMessage=ASCII WideMessage=UNICODE RegisteredMessage=REGISTERED"),
        **{
            f"kRange{name}": f"NVTX_CBID_CORE_Range{name}"
            for name in ["StartEx", "StartA", "StartW", "End", "PushEx", "PushA", "PushW", "Pop"]
        },
        **{
            f"kDomain{name}": f"NVTX_CBID_CORE2_Domain{name}"
            for name in ["RangeStartEx", "RangeEnd", "RangePushEx", "RangePop", "RegisterStringA", "RegisterStringW"]
            + ["CreateA", "CreateW"]
        },
    },
}

TRANSFER = "kind bytes start end device=deviceId context=contextId stream=streamId"
COPY = " copy_kind=copyKind source_kind=srcKind destination_kind=dstKind flags"

PROFILER, HOST = "profiler=pRangeProfilerObject", "host=pHostObject"
DATA, METRICS = "data=pCounterDataImage data_size=counterDataImageSize", "names=ppMetricNames count=numMetrics"
# Ours, theirs between "CUpti_" and "_Params", and the members after the first two.
PROFILER_CALLS = [
    ("Initialize", "Profiler_Initialize", ""),
    ("ChipName", "Device_GetChipName", "device=deviceIndex name=pChipName"),
    *(
        ("OnHandle", f"RangeProfiler_{call}", "handle=pRangeProfilerObject")
        for call in ["Disable", "Start", "PopRange"]
    ),
    ("OnHandle", "Profiler_Host_Deinitialize", "handle=pHostObject"),
    ("Image", "Profiler_Host_GetConfigImage", "handle=pHostObject image_size=configImageSize image=pConfigImage"),
    ("Image", "RangeProfiler_CounterDataImage_Initialize", "image_size=counterDataSize image=pCounterData"),
    (
        "MetricProperties",
        "Profiler_Host_GetMetricProperties",
        f"{HOST} name=pMetricName texts=~pDescription type=metricType",
    ),
    ("AddMetrics", "Profiler_Host_ConfigAddMetrics", f"{HOST} {METRICS}"),
    ("Number", "Profiler_Host_GetConfigImageSize", "handle=pHostObject number=configImageSize"),
    ("Number", "RangeProfiler_DecodeData", "handle=pRangeProfilerObject number=numOfRangeDropped"),
    ("Passes", "Profiler_Host_GetNumOfPasses", "image_size=configImageSize image=pConfigImage count=numOfPasses"),
    ("Evaluate", "Profiler_Host_EvaluateToGpuValues", f"{HOST} {DATA} range=rangeIndex {METRICS} values=pMetricValues"),
    ("Enable", "RangeProfiler_Enable", f"context=ctx {PROFILER}"),
    (
        "DataSize",
        "RangeProfiler_GetCounterDataSize",
        f"""{PROFILER} names=pMetricNames count=numMetrics ranges=maxNumOfRanges
        nodes=maxNumRangeTreeNodes data_size=counterDataSize""",
    ),
    (
        "SetConfig",
        "RangeProfiler_SetConfig",
        f"""{PROFILER} config_size=configSize config=pConfig {DATA} range_mode=range
        replay_mode=replayMode ranges=maxRangesPerPass levels=numNestingLevels least_level=minNestingLevel
        pass=passIndex target_level=targetNestingLevel""",
    ),
    (
        "Stop",
        "RangeProfiler_Stop",
        f"{PROFILER} pass=passIndex target_level=targetNestingLevel is_last_pass=isAllPassSubmitted",
    ),
    ("PushRange", "RangeProfiler_PushRange", f"{PROFILER} name=pRangeName"),
    ("DataInfo", "RangeProfiler_GetCounterDataInfo", f"{DATA} ranges=numTotalRanges"),
    (
        "RangeInfo",
        "RangeProfiler_CounterData_GetRangeInfo",
        f"{DATA} range=rangeIndex delimiter=rangeDelimiter name=rangeName",
    ),
    (
        "Image",
        "Profiler_GetCounterAvailability",
        "handle=ctx image_size=counterAvailabilityImageSize image=pCounterAvailabilityImage",
    ),
    (
        "HostInitialize",
        "Profiler_Host_Initialize",
        f"type=profilerType chip=pChipName availability=pCounterAvailabilityImage {HOST}",
    ),
]
SAMPLING = "* size reserved=pPriv context=ctx"

# Our struct, theirs, and "ours=theirs" for each member. "#" is the number of the newest version of their struct.
# "~" marks an array of ours that covers several of their members. "*" asks for the same size as well.
STRUCTS = {
    "cuda": [],
    "cupti": [
        (
            "KernelRecord",
            "CUpti_ActivityKernel#",
            """kind cache_config=cacheConfig shared_memory_config=sharedMemoryConfig registers=registersPerThread
            partitioned_cache=~partitionedGlobalCacheRequested start end completed device=deviceId context=contextId
            stream=streamId grid=~gridX grid[1]=gridY grid[2]=gridZ block=~blockX block[1]=blockY block[2]=blockZ
            static_shared_bytes=staticSharedMemory dynamic_shared_bytes=dynamicSharedMemory
            local_bytes_per_thread=localMemoryPerThread local_bytes_total=localMemoryTotal correlation=correlationId
            grid_id=gridId name""",
        ),
        ("TransferRecord", "CUpti_ActivityMemcpy#", TRANSFER + COPY + " correlation=correlationId"),
        ("TransferRecord", "CUpti_ActivityMemcpyPtoP#", TRANSFER + COPY),
        ("TransferRecord", "CUpti_ActivityMemset#", TRANSFER + " correlation=correlationId"),
        (
            "CallbackData",
            "CUpti_CallbackData",
            """site=callbackSite function=functionName parameters=functionParams status=functionReturnValue
            symbol=symbolName context context_id=contextUid user_data=correlationData correlation=correlationId""",
        ),
        (
            "SubscriberParameters",
            "CUpti_SubscriberParams",
            """* size=structSize name=subscriberName other_name=oldSubscriberName other_name_size=oldSubscriberSize
            allows_others=allowMultipleSubscribers padding""",
        ),
        ("GetFunctionArguments", "cuModuleGetFunction_params", "* function=hfunc module=hmod name"),
        (
            "KernelNode",
            "CUDA_KERNEL_NODE_PARAMS_v2",
            "function=func shape=~gridDimX arguments=kernelParams extra kernel=kern",
        ),
        ("AnyNode", "CUgraphNodeParams", "type reserved=reserved0 kernel=~kernel"),
        ("KernelNode", "CUDA_KERNEL_NODE_PARAMS_v3", "function=func kernel=kern"),
    ],
    "profiler": [
        *(
            (ours, f"CUpti_{theirs}_Params", f"size=structSize reserved=pPriv {rest}")
            for ours, theirs, rest in PROFILER_CALLS
        ),
        *(
            ("OnHandle", f"CUpti_PCSampling{call}Params", "* handle=ctx")
            for call in ["Enable", "Disable", "Start", "Stop"]
        ),
        ("Query", "CUpti_PCSamplingGetDataParams", f"{SAMPLING} answer=pcSamplingData"),
        ("Query", "CUpti_PCSamplingGetNumStallReasonsParams", f"{SAMPLING} answer=numStallReasons"),
        (
            "ReasonNames",
            "CUpti_PCSamplingGetStallReasonsParams",
            f"{SAMPLING} count=numStallReasons indices=stallReasonIndex names=stallReasons",
        ),
        (
            "SamplingConfig",
            "CUpti_PCSamplingConfigurationInfoParams",
            f"{SAMPLING} count=numAttributes attributes=pPCSamplingConfigurationInfo",
        ),
        (
            "SamplingAttribute",
            "CUpti_PCSamplingConfigurationInfo",
            "* type=attributeType status=attributeStatus values=attributeData",
        ),
        ("ReasonSamples", "CUpti_PCSamplingStallReason", "* index=pcSamplingStallReasonIndex samples"),
        (
            "SampledPc",
            "CUpti_PCSamplingPCData",
            """* size cubin_crc=cubinCrc offset=pcOffset function_index=functionIndex padding=pad
            function=functionName reason_count=stallReasonCount reasons=stallReason correlation=correlationId""",
        ),
        (
            "SamplingData",
            "CUpti_PCSamplingData",
            """* size capacity=collectNumPcs samples=totalSamples dropped=droppedSamples count=totalNumPcs
            remaining=remainingNumPcs range=rangeId pcs=pPcData
            others_samples=nonUsrKernelsTotalSamples was_full=hardwareBufferFull""",
        ),
        ("Resource", "CUpti_ResourceData", "context stream=resourceHandle descriptor=resourceDescriptor"),
        ("LoadedModule", "CUpti_ModuleResourceData", "id=moduleId cubin_size=cubinSize cubin=pCubin"),
        (
            "LaunchArguments",
            "cuLaunchKernel_params",
            "* function=f shape=~gridDimX stream=hStream arguments=kernelParams extra",
        ),
        ("LaunchArguments", "cuLaunchCooperativeKernel_params", "function=f arguments=kernelParams"),
        ("ExtendedLaunchArguments", "cuLaunchKernelEx_params", "* config function=f arguments=kernelParams extra"),
    ],
    "cublas": [
        ("Algorithm", "cublasLtMatmulAlgo_t", "* data"),
        (
            "Proposal",
            "cublasLtMatmulHeuristicResult_t",
            "* algorithm=algo workspace_bytes=workspaceSize status=state waves=wavesCount reserved",
        ),
    ],
    "nvml": [
        (
            "FieldValue",
            "nvmlFieldValue_t",
            "* field=fieldId scope=scopeId timestamp latency=latencyUsec value_type=valueType status=nvmlReturn value",
        ),
        ("Memory", "nvmlMemory_t", "* total free used"),
    ],
    "nvtx": [
        ("Callbacks", "NvtxExportTableCallbacks", "* size=struct_size get_table=GetModuleFunctionTable"),
        (
            "EventAttributes",
            "nvtxEventAttributes_t",
            "* version size category_colour_and_payload=~category message_type=messageType message",
        ),
    ],
}

# Their names that older versions lack, and the first version that is checked for each.
SINCE = {
    "CUDA_KERNEL_NODE_PARAMS_v3": (12, 2),
    "CUgraphNodeParams": (12, 2),
    "cuGraphAddNode_params": (12, 2),
    "cuGraphAddNode_v2_params": (12, 3),
    "cuGraphAddNode_v3_params": (13, 5),
    "CUPTI_ERROR_WSL_DEVICE_NOT_SUPPORTED": (12, 9),
    "CUpti_SubscriberParams": (13, 3),
    "cuptiActivityGetEnabledKinds": (13, 3),
    **{f"cupti{name}_v2": (13, 3) for name in ["Subscribe", "GetTimestamp"]},
    **{f"cuptiActivity{name}_v2": (13, 3) for name in ["RegisterCallbacks", "Enable", "Disable", "SetAttribute"]},
    **{f"cuptiActivityGet{name}_v2": (13, 3) for name in ["NextRecord", "NumDroppedRecords"]},
    "cuFuncGetParamInfo": (12, 4),
    "cuKernelGetParamInfo": (12, 4),
    "nvmlDeviceGetCurrentClocksEventReasons": (12, 2),
    "nvmlClocksEventReasonBoardLimit": (13, 5),
    "nvmlClocksEventReasonReliability": (13, 5),
    "NVML_FI_DEV_POWER_INSTANT": (12, 2),
    # Before that these numbers meant other things: test_finding_cuda.py checks that they are then not asked for.
    "NVML_FI_DEV_CLOCKS_EVENT_REASON_SW_THERM_SLOWDOWN": (13, 1),
    "NVML_FI_DEV_CLOCKS_EVENT_REASON_HW_THERM_SLOWDOWN": (13, 1),
    "NVML_FI_DEV_CLOCKS_EVENT_REASON_HW_POWER_BRAKE_SLOWDOWN": (13, 1),
}
