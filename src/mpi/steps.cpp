#include "mpi/steps.hpp"

#include <algorithm>

#include "mpi/fail.hpp"
#include "mpi/gpu_aware.hpp"

namespace ndcopy::mpi::detail {
namespace {

/// Each parcel starts on a cache line, where the widest accesses work. Both ends rely on this.
constexpr std::int64_t parcel_alignment_bytes = 64;
/// What a view may span.
constexpr std::int64_t max_buffer_bytes = std::int64_t{1} << 62;

/// `offset`, moved past the parcel and its padding.
std::int64_t past(std::int64_t offset, const Parcel& parcel) {
  if (parcel.view.size() > (max_buffer_bytes - offset) / parcel.wire.element_bytes) {
    fail(ErrorCode::overflow, "the messages take more than 2^62 bytes; check the parts' extents");
  }
  const std::int64_t end = offset + parcel.view.size() * parcel.wire.element_bytes;
  return (end + parcel_alignment_bytes - 1) / parcel_alignment_bytes * parcel_alignment_bytes;
}

/// On the parcels' GPU if they have just one and MPI takes its memory; else pinned for the first.
Buffer<std::byte> buffer_for(const std::vector<const Shipment*>& shipments, GpuAware gpu_aware) {
  std::int64_t bytes = 0;
  Device gpu;
  std::vector<Device> devices;
  for (const Shipment* shipment : shipments) {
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

/// Lays the shipments out in `buffer`, and calls `visit` with each parcel and its view there.
template <class Visit>
std::vector<Slot> lay_out(const std::vector<const Shipment*>& shipments, Buffer<std::byte>& buffer,
                          const Visit& visit) {
  std::vector<Slot> slots;
  std::int64_t offset = 0;
  for (const Shipment* shipment : shipments) {
    const std::int64_t first = offset;
    for (const Parcel& parcel : shipment->parcels) {
      visit(
          parcel,
          view_in(parcel.wire, buffer.data() + offset, parcel.view.extents()).on(buffer.device()));
      offset = past(offset, parcel);
    }
    slots.push_back({shipment->peer, buffer.data() + first, offset - first});
  }
  return slots;
}

/// The shipments that go through MPI. Each rank starts with its successor, so that not all of them
/// send to rank 0 first.
std::vector<const Shipment*> for_mpi(const std::vector<Shipment>& shipments, int rank,
                                     bool own_through_mpi) {
  std::vector<const Shipment*> chosen;
  for (const Shipment& shipment : shipments) {
    if (shipment.peer != rank || own_through_mpi) chosen.push_back(&shipment);
  }
  const auto successor =
      std::ranges::find_if(chosen, [&](const Shipment* shipment) { return shipment->peer > rank; });
  std::rotate(chosen.begin(), successor, chosen.end());
  return chosen;
}

std::span<const Parcel> own_parcels(const std::vector<Shipment>& shipments, int rank) {
  const auto found = std::ranges::find(shipments, rank, &Shipment::peer);
  return found != shipments.end() ? found->parcels : std::span<const Parcel>{};
}

/// Copies, by the round in which they write.
class Rounds {
 public:
  void add(int round, const View& dst, const View& src) {
    if (round >= std::ssize(batches_)) batches_.resize(round + 1);
    batches_[round].add(dst, src);
  }

  [[nodiscard]] std::vector<Step> plan(const ndcopy::Options& options) const {
    std::vector<Step> steps;
    for (const Batch& batch : batches_) {
      if (!batch.empty()) steps.emplace_back(batch, options);
    }
    return steps;
  }

 private:
  std::vector<Batch> batches_;
};

Steps plan_once(const Manifest& manifest, const Options& options) {
  const auto sends = for_mpi(manifest.sends, manifest.rank, options.own_through_mpi);
  const auto receives = for_mpi(manifest.receives, manifest.rank, options.own_through_mpi);
  Steps steps;
  steps.outbox = buffer_for(sends, options.gpu_aware);
  steps.inbox = buffer_for(receives, options.gpu_aware);
  steps.traffic = {.ranks_sent_to = std::ssize(sends),
                   .ranks_received_from = std::ssize(receives),
                   .bytes_sent = std::ssize(steps.outbox),
                   .bytes_received = std::ssize(steps.inbox),
                   .send_memory = steps.outbox.memory(),
                   .receive_memory = steps.inbox.memory()};
  Rounds pack;
  Rounds own;
  Rounds unpack;
  steps.sends = lay_out(sends, steps.outbox, [&](const Parcel& parcel, const View& packed) {
    pack.add(0, packed, parcel.view);
  });
  steps.receives = lay_out(receives, steps.inbox, [&](const Parcel& parcel, const View& packed) {
    unpack.add(parcel.round, parcel.view, packed);
  });

  const ndcopy::Options writing{.beta = manifest.accumulate ? 1 : 0, .threads = options.threads};
  steps.pack = pack.plan({.threads = options.threads});
  steps.unpack = unpack.plan(writing);
  if (options.own_through_mpi) return steps;

  Rounds all_writes = unpack;
  const std::span<const Parcel> from = own_parcels(manifest.sends, manifest.rank);
  const std::span<const Parcel> to = own_parcels(manifest.receives, manifest.rank);
  for (std::size_t i = 0; i < to.size(); ++i) {
    own.add(to[i].round, to[i].view, from[i].view);
    all_writes.add(to[i].round, to[i].view, from[i].view);
    steps.traffic.bytes_copied += to[i].view.size() * to[i].view.dtype().size();
  }
  steps.own = own.plan(writing);
  // Only a plan of both can tell whether the own part and a message write the same byte.
  if (!steps.own.empty() && !steps.unpack.empty()) static_cast<void>(all_writes.plan(writing));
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

Step::Step(const Batch& batch, const ndcopy::Options& options) : plan_(batch, options) {
  for (std::size_t i = 0; i < batch.size(); ++i) {
    for (const Device device : {device_of(batch.dst(i)), device_of(batch.src(i))}) {
      if (std::ranges::count(devices_, device) == 0) devices_.push_back(device);
    }
  }
}

void Step::run(const Stream* stream) const {
  if (stream == nullptr) return plan_.run();
  if (std::ranges::count(devices_, stream->device()) != 0) return plan_.run(*stream);
  // Which devices a step has depends on the neighbours, so no stream may be refused for that.
  stream->synchronize();
  plan_.run();
}

Steps plan_steps(const Manifest& manifest, const Options& options) {
  Steps steps = plan_around_conflicts(manifest, options);
  // The padding is sent too, and the first run need not pay for fresh pages.
  clear(steps.outbox, {.threads = options.threads});
  clear(steps.inbox, {.threads = options.threads});
  return steps;
}

}  // namespace ndcopy::mpi::detail
