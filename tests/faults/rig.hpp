// Faulty devices that nothing has used yet, so that each test also meets what the library does only
// once for a device.
#pragma once

#include <gtest/gtest.h>

#include <array>
#include <ndcopy/ndcopy.hpp>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "faults/faulty_device.hpp"

namespace faults {

namespace nd = ndcopy;

enum class Place {
  near,     // The device of the streams.
  far,      // Another of its back end.
  peer,     // The same, but within its reach.
  foreign,  // One of another back end.
  pageable,
  pinned,
};

/// What the library has of a device's, and has not given back.
struct Holdings {
  std::size_t blocks = 0;
  std::size_t events = 0;
  std::size_t streams = 0;
};

class Rig {
 public:
  /// The library never forgets a context, so no rig is ever destroyed.
  static Rig& make(const std::string& backend) {
    static auto& all = *new std::vector<Rig*>;
    return *all.emplace_back(new Rig{backend});
  }

  nd::Device device(Place place) {
    if (place == Place::pageable) return {};
    if (place == Place::peer) faulty(Place::near).reaches_peers = true;
    std::optional<nd::Device>& opened = opened_[slot_of(place)];
    if (!opened) {
      opened = nd::Device::from_context((place == Place::foreign ? "second" : "faulty") + backend_,
                                        &faulty(place));
    }
    return *opened;
  }
  FaultyDevice& faulty(Place place) { return devices_[slot_of(place)]; }
  [[nodiscard]] std::string name_of(const FaultyDevice& device) const {
    return (device.index == 2 ? "second" : "faulty") + backend_ + ":" +
           std::to_string(device.index);
  }

  void arm(Fault fault, std::int64_t nth) {
    script.fault = fault;
    script.calls_left = nth;
  }
  /// Returns whether the fault has struck.
  bool disarm() { return script.calls_left.exchange(0) <= 0; }

  template <class Visit>
  void for_each_device(const Visit& visit) {
    for (std::size_t i = 0; i < devices_.size(); ++i) {
      if (const std::optional<nd::Device>& opened = opened_[i]) visit(devices_[i], *opened);
    }
  }

  /// Whether a copy or kernel is still to run, in any stream.
  bool is_at_work() {
    bool any = false;
    for_each_device([&](FaultyDevice& device, nd::Device /*opened*/) {
      for (const auto& [stream, event] : device.latest_work) {
        bool passed = false;
        EXPECT_EQ(device.real->query_event(device.real_context, event, &passed), Result::ok);
        any |= !passed;
      }
    });
    return any;
  }

  /// Waits for every stream, the library's own too, and so hangs if one was left waiting.
  void settle() {
    for_each_device([](FaultyDevice& device, nd::Device /*opened*/) {
      EXPECT_EQ(device.real->synchronize(device.real_context, nullptr), Result::ok);
      for (StreamHandle stream : device.streams)
        EXPECT_EQ(device.real->synchronize(device.real_context, stream), Result::ok);
    });
  }

  /// What is left once the pools have freed their idle scratch, which must be all of it.
  Holdings holdings() {
    settle();
    Holdings all;
    for_each_device([&](FaultyDevice& device, nd::Device opened) {
      const auto scratch_left = [&] {
        nd::release_scratch(opened);
        return nd::scratch_usage(opened).pinned_bytes + nd::scratch_usage(opened).device_bytes;
      };
      // A host step holds its plan until a moment after the stream has gone on.
      for (int tries = 0; tries < 5000 && scratch_left() != 0; ++tries)
        std::this_thread::sleep_for(std::chrono::milliseconds{1});
      EXPECT_EQ(scratch_left(), 0);
      all.blocks += device.blocks.size();
      all.events += device.events.size();
      all.streams += device.streams.size();
    });
    return all;
  }

  /// Frees all that the contexts have, as a driver does when they end. The library must be done
  /// with them.
  void dismantle() {
    for_each_device([](FaultyDevice& device, nd::Device /*opened*/) {
      for (StreamHandle stream : std::set{device.streams})
        device.own->destroy_stream(&device, stream);
      for (EventHandle event : std::set{device.events}) device.own->destroy_event(&device, event);
      for (const auto& [data, block] : std::map{device.blocks})
        device.own->release(&device, block.pinned, data);
      for (const auto& [stream, event] : device.latest_work)
        device.real->destroy_event(device.real_context, event);
    });
  }

  Script script;

 private:
  explicit Rig(std::string backend) : backend_(std::move(backend)) {}

  static std::size_t slot_of(Place place) {
    if (place == Place::far || place == Place::peer) return 1;
    return place == Place::foreign ? 2 : 0;
  }

  std::string backend_;
  std::array<FaultyDevice, 3> devices_{{{script, 0}, {script, 1}, {script, 2}}};
  std::array<std::optional<nd::Device>, 3> opened_;
};

}  // namespace faults
