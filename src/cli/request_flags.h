#pragma once

#include "cli/command.h"

// The flags with which `roost run` and `roost shell` say what a job needs.
namespace roost::cli {

inline constexpr Flag cpus_flag{"cpus", "N", "Cores for each job (default 1)", 'c',
                                "cores threads ncpus cpus-per-task"};
inline constexpr Flag nodes_flag{"nodes", "N",
                                 "Book all that the job asks for on each of N nodes, as for mpirun", 'N',
                                 "machines machine-count nnodes hosts"};
inline constexpr Flag on_flag{"on", "NODES", "Run only on these nodes, such as gpu1,gpu2", 0,
                              "node host machine nodelist"};
inline constexpr Flag memory_flag{"memory", "SIZE",
                                  "Memory for each job, such as 512M or 4G; or auto, for roost to learn it",
                                  'm', "ram mem-per-cpu"};
inline constexpr Flag gpus_flag{
    "gpus", "N", "GPUs for each job, which finds them in CUDA_VISIBLE_DEVICES; 0.5 is half of one", 'g',
    "gres ngpus"};
inline constexpr Flag gpu_memory_flag{"gpu-memory", "SIZE", "Share a GPU, and have this much of its memory",
                                      0, "vram gpu-mem gpumem mem-per-gpu"};
inline constexpr Flag disk_flag{"disk", "SIZE", "Scratch space for each job", 0, "scratch tmp"};
inline constexpr Flag resource_flag{"resource", "NAME=N", "One of the pool's own resources; may be repeated",
                                    0, "licenses"};
inline constexpr Flag time_flag{"time", "TIME",
                                "Stop a job that runs for longer than this, such as 90s, 45m or 2h", 't',
                                "timeout walltime time-limit"};
inline constexpr Flag name_flag{"name", "NAME", "A name that commands show, and take in place of the id", 0,
                                "job-name batch-name label"};
inline constexpr Flag priority_flag{"priority", "N", "Higher starts first among your jobs (default 0)"};

}  // namespace roost::cli
