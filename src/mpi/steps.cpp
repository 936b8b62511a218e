#include "mpi/steps.hpp"

#include <algorithm>
#include <utility>

#include "mpi/fail.hpp"
#include "mpi/gpu_aware.hpp"

namespace ndcopy::mpi::detail {
namespace {

/// On the parcels' GPU if they have just one and MPI takes its memory; else pinned for the first.
Buffer<std::byte> buffer_for(const std::vector<const Shipment*>& shipments, GpuAware gpu_aware) {
  std::int64_t bytes = 0;
  Device gpu;
  std::vector<Device> devices;
  for (const Shipment* shipment : shipments) {
    if (shipment->segment) continue;
    for (const Parcel& parcel : shipment->parcels) {
      bytes = past(bytes, parcel);
      devices.push_back(device_of(parcel.view));
      if (gpu.is_host()) gpu = devices.back();
    }
  }
  const bool stays = !gpu.is_host() && std::ranges::count(devices, gpu) == std::ssize(devices) &&
                     mpi_takes_memory_of(gpu, gpu_aware);
  return {gpu, static_cast<std::size_t>(bytes), stays ? Memory::device : Memory::pinned};
}

/// The shipments that are packed. Each rank sends first to its successor, so that not all of them
/// begin with rank 0, and so it receives first from its predecessor.
std::vector<const Shipment*> to_pack(const std::vector<Shipment>& shipments, int rank,
                                     Arrays arrays, bool own_through_mpi) {
  std::vector<const Shipment*> chosen;
  for (const Shipment& shipment : shipments) {
    if (shipment.peer != rank || own_through_mpi) chosen.push_back(&shipment);
  }
  std::ranges::sort(chosen, {}, [&](const Shipment* shipment) {
    const int ahead = shipment->peer - rank;
    return static_cast<unsigned>(arrays == Arrays::read ? ahead : -ahead) - 1;
  });
  return chosen;
}

/// The GPU that has all of the rank's parcels, if one has.
std::optional<Device> only_gpu(const Manifest& manifest) {
  std::optional<Device> gpu;
  for (const auto* shipments : {&manifest.sends, &manifest.receives}) {
    for (const Shipment& shipment : *shipments) {
      for (const Parcel& parcel : shipment.parcels) {
        const Device device = device_of(parcel.view);
        if (device.is_host() || device != gpu.value_or(device)) return std::nullopt;
        gpu = device;
      }
    }
  }
  return gpu;
}

std::span<const Parcel> own_parcels(const std::vector<Shipment>& shipments, int rank) {
  const auto found = std::ranges::find(shipments, rank, &Shipment::peer);
  return found != shipments.end() ? found->parcels : std::span<const Parcel>{};
}

/// Keeps the flow's segments in `steps`, and returns the bytes that a run passes through them.
std::int64_t keep_segments(const Flow& flow, Steps& steps) {
  std::int64_t bytes = 0;
  for (const Shipment* shipment : flow.shipments) {
    if (!shipment->segment) continue;
    steps.segments.push_back(shipment->segment);
    if (std::ranges::count(steps.sharers, shipment->peer) == 0)
      steps.sharers.push_back(shipment->peer);
    bytes += shipment->bytes();
  }
  return bytes;
}

/// Plans the rank's own part, unless it goes through MPI, and checks it against the unpacking.
void plan_own_part(const Manifest& manifest, const Flow& in, bool own_through_mpi, Steps& steps) {
  Rounds own;
  Rounds all_writes;
  const std::span<const Parcel> from = own_parcels(manifest.sends, manifest.rank);
  const std::span<const Parcel> to = own_parcels(manifest.receives, manifest.rank);
  for (std::size_t i = 0; i < to.size() && !own_through_mpi; ++i) {
    own.add(to[i].round, to[i].view, from[i].view);
    all_writes.add(to[i].round, to[i].view, from[i].view);
    steps.traffic.bytes_copied += to[i].view.size() * to[i].view.dtype().size();
  }
  steps.own = own.plan(Arrays::written, in.options);

  // Only a plan of them all can tell whether the own part and the waves write the same byte.
  const bool is_split = steps.turns[0].receives.size() > 1 || !steps.own.empty();
  if (!is_split || in.shipments.empty()) return;
  add_copies(in, all_writes);
  static_cast<void>(all_writes.plan(Arrays::written, in.options));
}

Steps plan_once(const Manifest& manifest, const Options& options) {
  Steps steps;
  const Flow out{to_pack(manifest.sends, manifest.rank, Arrays::read, options.own_through_mpi),
                 steps.outbox,
                 Arrays::read,
                 {.threads = options.threads}};
  const Flow in{to_pack(manifest.receives, manifest.rank, Arrays::written, options.own_through_mpi),
                steps.inbox,
                Arrays::written,
                {.beta = manifest.accumulate ? 1 : 0, .threads = options.threads}};
  steps.outbox = buffer_for(out.shipments, options.gpu_aware);
  steps.inbox = buffer_for(in.shipments, options.gpu_aware);
  const std::int64_t shared_out = keep_segments(out, steps);
  const std::int64_t shared_in = keep_segments(in, steps);
  steps.traffic = {.ranks_sent_to = std::ssize(out.shipments),
                   .ranks_received_from = std::ssize(in.shipments),
                   .bytes_sent = std::ssize(steps.outbox) + shared_out,
                   .bytes_received = std::ssize(steps.inbox) + shared_in,
                   .send_memory = steps.outbox.memory(),
                   .receive_memory = steps.inbox.memory(),
                   .bytes_shared = shared_out};

  const std::optional<Device> gpu = only_gpu(manifest);
  for (int half = 0; half < (steps.segments.empty() ? 1 : 2); ++half) {
    steps.turns.push_back(
        {plan_waves(out, half, gpu.has_value()), plan_waves(in, half, gpu.has_value())});
  }
  if (steps.turns[0].sends.size() > 1 || steps.turns[0].receives.size() > 1) steps.gpu = gpu;
  plan_own_part(manifest, in, options.own_through_mpi, steps);
  return steps;
}

/// Where the own part would overwrite its sources, it goes the way of the others. If destinations
/// share bytes, that fails again.
Steps plan_around_conflicts(const Manifest& manifest, Options options) {
  try {
    return plan_once(manifest, options);
  } catch (const Error& error) {
    const bool conflicts =
        error.code() == ErrorCode::entries_conflict || error.code() == ErrorCode::overlap_undecided;
    if (!conflicts) throw;
  }
  options.own_through_mpi = true;
  try {
    return plan_once(manifest, options);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::entries_conflict) throw;
    fail(error.code(), "the views that are written share bytes, or may; give each wanted part or ",
         "field memory of its own (", error.what(), ")");
  }
}

}  // namespace

Steps plan_steps(const Manifest& manifest, const Options& options) {
  Steps steps = plan_around_conflicts(manifest, options);
  // The padding is sent too, and the first run need not pay for fresh pages.
  clear(steps.outbox, {.threads = options.threads});
  clear(steps.inbox, {.threads = options.threads});
  return steps;
}

}  // namespace ndcopy::mpi::detail
