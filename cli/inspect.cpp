// The subcommands that copy nothing.
#include <fmt/format.h>

#include <iostream>

#include "commands.hpp"
#include "workload/trial.hpp"

namespace cli {

int list_devices(std::optional<nd::Device> only) {
  if (only) {
    fmt::print("{:<8} {}\n", only->name(), only->description());
    return 0;
  }
  for (const nd::BackendStatus& backend : nd::backends()) {
    for (const nd::DeviceListing& device : backend.devices)
      fmt::print("{:<8} {}\n", device.name, device.description);
    if (backend.devices.empty())
      fmt::print("{:<8} unavailable: {}\n", backend.name, backend.why_unavailable);
  }
  return 0;
}

int explain(const std::vector<Workload>& workloads, nd::Device device) {
  for (const Workload& w : workloads) {
    std::cout << (&w == workloads.data() ? "" : "\n") << w.name << ", " << w.spaces() << '\n';
    if (const nd::Status status = verdict(w); !status) {
      std::cout << "refused: " << to_string(status.code()) << ": " << status.message() << '\n';
      continue;
    }
    const workload::Trial trial{w, device};
    std::cout << nd::Plan{trial.dst(), trial.src(), w.options()}.explain();
  }
  return 0;
}

}  // namespace cli
