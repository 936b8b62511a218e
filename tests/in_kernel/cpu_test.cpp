// The in-kernel copies, compiled for the CPU.
#include "cpu.hpp"

#include "access_tests.hpp"
#include "layout_tests.hpp"
#include "operation_tests.hpp"
#if defined(NDCOPY_TEST_MDSPAN)
#include "mdspan_tests.hpp"
#endif

namespace ndcopy::device::detail {

bool is_shared(const void* pointer) { return machine.is_in(Memory::shared, pointer); }
bool is_local(const void* pointer) { return machine.is_in(Memory::local, pointer); }
void trap() { throw Trap{}; }

void note_access(const void* pointer, int bytes) {
  const auto address = reinterpret_cast<std::uintptr_t>(pointer);
  if (address % bytes != 0) expect(false, "a misaligned access");
  machine.accesses.push_back({machine.thread, address, bytes});
}

}  // namespace ndcopy::device::detail

int main() {
  run_tests(layout_tests);
  run_tests(operation_tests);
#if defined(NDCOPY_TEST_MDSPAN)
  run_tests(mdspan_tests);
#endif
  return run_tests(access_tests);
}
