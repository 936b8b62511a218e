#include "device/host_machine.hpp"

#include <unistd.h>

#include <atomic>
#include <thread>

#include "host/cache.hpp"
#include "support/fork.hpp"
#include "support/thread_count.hpp"

namespace ndcopy::detail {
namespace {

// This is not a `per_process` object, because a small copy must not allocate.
constinit Machine described_host;
/// These hold the fork depths of the last processes that began and ended the description.
std::atomic<int> description_begun_at{-1};
std::atomic<int> description_ended_at{-1};

[[gnu::noinline]] void describe_host(int fork_depth) {
  // Counting may take the loader's lock, so it is done before other threads are made to wait.
  HostModel host = host_model_for({.first_level_bytes = sysconf(_SC_LEVEL1_DCACHE_SIZE),
                                   .last_level_bytes = sysconf(_SC_LEVEL3_CACHE_SIZE)});
  host.usable_cores = default_threads();
  host.demotes_lines = can_demote_lines();
  if (is_amd_core()) adapt_to_amd(host);
  if (description_begun_at.exchange(fork_depth) != fork_depth) {
    described_host.host = host;
    description_ended_at.store(fork_depth);
  }
  while (description_ended_at.load() != fork_depth) std::this_thread::yield();
}

}  // namespace

const Machine& host_machine() {
  const int fork_depth = HomeProcess::fork_depth();
  if (description_ended_at.load() != fork_depth) describe_host(fork_depth);
  return described_host;
}

}  // namespace ndcopy::detail
