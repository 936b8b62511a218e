#include "mpi/waves.hpp"

#include <algorithm>
#include <optional>
#include <span>

#include "ndcopy/copy.hpp"

namespace ndcopy::mpi::detail {
namespace {

/// Below this, a second launch and its wait cost more than the overlap saves.
constexpr std::int64_t min_split_bytes = std::int64_t{1} << 20;
/// The short wave takes one part in this many. The link is about that much faster than MPI's copy
/// of cold memory, so the long wave crosses it while MPI moves the short one.
constexpr std::int64_t short_wave_divisor = 8;

/// A parcel in a buffer or a segment.
struct Place {
  const Parcel* parcel;
  std::byte* data;
  Device device;
  std::optional<Slot> message;  // The one that ends with the parcel.
};

/// Both ends cut a shipment alike. If it meets a GPU, a head and a tail are messages of their own,
/// which can be the sender's and the receiver's short waves.
void place_parcels(const Shipment& shipment, std::byte* data, Device device,
                   std::vector<Place>& places) {
  const std::int64_t bytes = shipment.bytes();
  const bool splits = shipment.meets_gpu && bytes >= min_split_bytes;
  const std::int64_t head = bytes / short_wave_divisor;
  const std::int64_t tail = bytes - head;
  std::int64_t sent = 0;
  std::int64_t end = 0;
  for (std::size_t i = 0; i < shipment.parcels.size(); ++i) {
    const Parcel& parcel = shipment.parcels[i];
    places.push_back({&parcel, data + end, device, {}});
    end = past(end, parcel);
    const auto ends_head = [&] { return sent == 0 && end >= head; };
    const auto begins_tail = [&] {
      return end <= tail && past(end, shipment.parcels[i + 1]) > tail;
    };
    if (!shipment.segment && (end == bytes || (splits && (ends_head() || begins_tail())))) {
      places.back().message = {shipment.peer, data + sent, end - sent};
      sent = end;
    }
  }
}

std::vector<Place> lay_out(const Flow& flow, int half) {
  std::vector<Place> places;
  std::byte* next = flow.buffer.data();
  for (const Shipment* shipment : flow.shipments) {
    if (shipment->segment) {
      place_parcels(*shipment, shipment->segment->data() + half * shipment->bytes(), {}, places);
    } else {
      place_parcels(*shipment, next, flow.buffer.device(), places);
      next += shipment->bytes();
    }
  }
  return places;
}

/// How many of the places are in the first wave. MPI waits for the first that is packed, and the
/// caller for the last that is unpacked, so those are the short ones.
std::size_t first_wave_size(const Flow& flow, const std::vector<Place>& places) {
  const std::int64_t total = std::ssize(flow.buffer);
  std::size_t size = places.size();
  if (flow.buffer.memory() != Memory::pinned || total < min_split_bytes) return size;
  const std::int64_t least = total / short_wave_divisor;
  std::int64_t end = 0;
  for (std::size_t i = 0; i < places.size(); ++i) {
    const std::optional<Slot>& message = places[i].message;
    if (!message) continue;
    end += message->bytes;
    if (flow.arrays == Arrays::read && end >= least) return i + 1;
    if (flow.arrays == Arrays::written && total - end >= least) size = i + 1;
  }
  return size;
}

void add_copy(const Place& place, Arrays arrays, Rounds& rounds) {
  const auto& [view, wire, round] = *place.parcel;
  const View packed = view_in(wire, place.data, view.extents()).on(place.device);
  arrays == Arrays::read ? rounds.add(0, packed, view) : rounds.add(round, view, packed);
}

Wave plan_wave(const Flow& flow, std::span<const Place> places) {
  Wave wave;
  Rounds rounds;
  for (const Place& place : places) {
    add_copy(place, flow.arrays, rounds);
    if (place.message) wave.slots.push_back(*place.message);
  }
  wave.steps = rounds.plan(flow.arrays, flow.options);
  return wave;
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

std::vector<Wave> plan_waves(const Flow& flow, int half, bool may_split) {
  const std::vector<Place> places = lay_out(flow, half);
  const std::size_t first = may_split ? first_wave_size(flow, places) : places.size();
  std::vector<Wave> waves{plan_wave(flow, std::span{places}.first(first))};
  if (first < places.size()) waves.push_back(plan_wave(flow, std::span{places}.subspan(first)));
  return waves;
}

void add_copies(const Flow& flow, Rounds& rounds) {
  for (const Place& place : lay_out(flow, 0)) add_copy(place, flow.arrays, rounds);
}

}  // namespace ndcopy::mpi::detail
