// A fixture that repeats a seeded random check on the memories of one device.
#pragma once

#include "devices.hpp"
#include "model.hpp"

class RandomRounds : public OnDevice {
 protected:
  virtual void check(workload::Dice& dice, const std::vector<Place>& places,
                     int64_t max_elements) const = 0;

  void check_rounds(int64_t rounds, const std::vector<Place>& places, int64_t max_elements) const {
    const int64_t seed = setting("NDCOPY_TEST_SEED", 1);
    workload::Dice dice{static_cast<std::uint64_t>(seed)};
    for (int64_t round = 0; round < rounds && !HasFailure(); ++round) {
      SCOPED_TRACE(testing::Message{} << "seed " << seed << ", round " << round);
      check(dice, places, max_elements);
    }
  }

  [[nodiscard]] std::vector<Place> places() const {
    return {{device(), nd::Memory::device},
            {device(), nd::Memory::device},
            {device(), nd::Memory::pinned},
            {device(), nd::Memory::pageable}};
  }
};
