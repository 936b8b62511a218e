// The subcommands. Each returns the process's exit status.
#pragma once

#include <optional>

#include "workload/workload.hpp"

namespace cli {

namespace nd = ndcopy;
using workload::Workload;

struct BenchSettings {
  int threads = 0;
  bool async = false;
  bool json = false;
  bool count_sectors = false;
};

int list_devices(std::optional<nd::Device> only);
int explain(const std::vector<Workload>& workloads, nd::Device device);
int verify(const std::vector<Workload>& workloads, nd::Device device);
int bench(const std::vector<Workload>& workloads, nd::Device device, const BenchSettings& settings);

}  // namespace cli
