#include "mpi/steps.hpp"

#include <algorithm>
#include <utility>

#include "mpi/fail.hpp"
#include "mpi/gpu_aware.hpp"
#include "mpi/sweep.hpp"

namespace ndcopy::mpi::detail {
namespace {

/// Below this, a second launch and its wait cost more than the overlap saves.
constexpr std::int64_t min_split_bytes = std::int64_t{1} << 20;
/// The short wave takes one part in this many. The link is about that much faster than MPI's copy
/// of cold memory, so the long wave crosses it while MPI moves the short one.
constexpr std::int64_t short_wave_divisor = 8;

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

/// Copies, by the round in which they write.
class Rounds {
 public:
  void add(int round, const View& dst, const View& src) {
    if (round >= std::ssize(copies_)) copies_.resize(round + 1);
    copies_[round].push_back({dst, src});
  }

  [[nodiscard]] std::vector<Step> plan(Arrays arrays, const ndcopy::Options& options) const {
    std::vector<Step> steps;
    for (const std::vector<Copy>& copies : copies_) {
      if (!copies.empty()) steps.emplace_back(sweep(copies, arrays), options);
    }
    return steps;
  }

 private:
  std::vector<std::vector<Copy>> copies_;
};

/// All that a rank packs, or all that it unpacks.
struct Flow {
  std::vector<const Shipment*> shipments;
  Buffer<std::byte>& buffer;
  Arrays arrays;
  ndcopy::Options options;

  void add(Rounds& rounds, const Parcel& parcel, std::byte* data, Device device) const {
    const View packed = view_in(parcel.wire, data, parcel.view.extents()).on(device);
    arrays == Arrays::read ? rounds.add(0, packed, parcel.view)
                           : rounds.add(parcel.round, parcel.view, packed);
  }
};

/// Lays the shipments out in their segments' halves or the buffer, and calls `visit` with each
/// parcel, its address and device, and the message that ends with it, if one does. Both ends cut a
/// shipment into the same messages.
template <class Visit>
void lay_out(const Flow& flow, int half, const Visit& visit) {
  std::byte* next = flow.buffer.data();
  for (const Shipment* shipment : flow.shipments) {
    const std::int64_t bytes = shipment->bytes();
    const bool shared = shipment->segment != nullptr;
    std::byte* const data = shared ? shipment->segment->data() + half * bytes : next;
    if (!shared) next += bytes;
    // A head and a tail of their own can be the sender's and the receiver's short waves.
    const bool splits = shipment->meets_gpu && bytes >= min_split_bytes;
    const std::int64_t head = bytes / short_wave_divisor;
    const std::int64_t tail = bytes - head;
    std::int64_t sent = 0;
    std::int64_t offset = 0;
    for (const Parcel& parcel : shipment->parcels) {
      std::byte* const address = data + std::exchange(offset, past(offset, parcel));
      std::optional<Slot> message;
      const auto ends_head = [&] { return sent == 0 && offset >= head; };
      const auto begins_tail = [&] { return offset <= tail && past(offset, (&parcel)[1]) > tail; };
      if (!shared && (offset == bytes || (splits && (ends_head() || begins_tail())))) {
        message = {shipment->peer, data + sent, offset - sent};
        sent = offset;
      }
      visit(parcel, address, shared ? Device{} : flow.buffer.device(), message);
    }
  }
}

/// The offset in the buffer at which the second wave begins, or the buffer's size if there is none.
/// MPI waits for the first that is packed and the caller for the last that is unpacked, so those
/// are the short ones.
std::int64_t find_split(const Flow& flow) {
  const std::int64_t total = std::ssize(flow.buffer);
  if (flow.buffer.memory() != Memory::pinned || total < min_split_bytes) return total;
  const std::int64_t least = total / short_wave_divisor;
  std::int64_t split = total;
  std::int64_t end = 0;
  lay_out(flow, 0, [&](const Parcel&, std::byte*, Device, std::optional<Slot> message) {
    if (!message) return;
    end += message->bytes;
    if (flow.arrays == Arrays::read ? split == total && end >= least : total - end >= least)
      split = end;
  });
  return split;
}

std::vector<Wave> plan_waves(const Flow& flow, int half, bool may_split) {
  const std::int64_t split = may_split ? find_split(flow) : -1;
  std::vector<Wave> waves(1);
  std::vector<Rounds> rounds(1);
  std::int64_t end = 0;
  lay_out(flow, half,
          [&](const Parcel& parcel, std::byte* data, Device device, std::optional<Slot> message) {
            if (end == split) {
              waves.resize(2);
              rounds.resize(2);
            }
            flow.add(rounds.back(), parcel, data, device);
            if (!message) return;
            waves.back().slots.push_back(*message);
            end += message->bytes;
          });
  for (std::size_t i = 0; i < waves.size(); ++i)
    waves[i].steps = rounds[i].plan(flow.arrays, flow.options);
  return waves;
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
  lay_out(in, 0, [&](const Parcel& parcel, std::byte* data, Device device, const auto&) {
    in.add(all_writes, parcel, data, device);
  });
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
