// Holds the host's loops to the instruction set that NDCOPY_TEST_INSTRUCTION_SET names, so that the
// other tests of this program can check the code that older processors run.
#include <gmock/gmock.h>
#include <hwy/targets.h>

#include <cstdlib>
#include <string_view>

#include "devices.hpp"

namespace {

/// Returns Highway's bit for the named instruction set, or 0 if this processor has no such set.
std::int64_t wanted_instruction_set() {
  const char* const name = std::getenv("NDCOPY_TEST_INSTRUCTION_SET");  // NOLINT(*-mt-unsafe)
  for (const std::int64_t target : hwy::SupportedAndGeneratedTargets()) {
    if (name != nullptr && std::string_view{name} == hwy::TargetName(target)) return target;
  }
  return 0;
}

/// The library chooses its loops once, so this runs before anything can call it. Highway gives the
/// better instruction sets the lower bits.
[[gnu::constructor(101)]] void disable_better_instruction_sets() {
  const std::int64_t wanted = wanted_instruction_set();
  if (wanted != 0) hwy::SetSupportedTargetsForTest(hwy::SupportedTargets() & ~(wanted - 1));
}

TEST(InstructionSets, TheHostUsesTheOneThatItIsHeldTo) {
  const std::int64_t wanted = wanted_instruction_set();
  if (wanted == 0) GTEST_SKIP() << "no instruction set of this processor is named";
  EXPECT_THAT(nd::Device{}.description(),
              testing::HasSubstr(std::string{hwy::TargetName(wanted)} + " loops"));
}

}  // namespace
