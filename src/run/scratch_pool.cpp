#include "run/scratch_pool.hpp"

#include <algorithm>
#include <bit>

#include "support/fail.hpp"

namespace ndcopy::detail {
namespace {

/// Sizes are powers of two from here up, so that copies of similar sizes share blocks.
constexpr int64_t min_block_bytes = 64 * kib;
/// Near its cap the pool gives a new block this part of what is left, so that many streams fit.
constexpr int64_t share_of_rest = 4;

int64_t block_size(int64_t bytes) {
  if (bytes > 64 * mib) return bytes;
  return static_cast<int64_t>(
      std::bit_ceil(static_cast<uint64_t>(std::max(bytes, min_block_bytes))));
}

const char* name_of(Memory memory) { return memory == Memory::pinned ? "pinned" : "device"; }

}  // namespace

ScratchPool::Lease::Lease(ScratchPool& pool, const Request& request, StreamHandle stream,
                          const StreamInfo& info)
    : pool_(pool), stream_(stream), info_(info), block_(pool.acquire(request, info)) {
  if (!info.capturing || block_->in_graph.exchange(true)) return;
  const auto let_go = [](void* flag) { static_cast<std::atomic<bool>*>(flag)->store(false); };
  const Result result =
      pool.context_.attempt(&BackendTable::tie_to_graph, stream, +let_go, &block_->in_graph);
  if (result == Result::ok) return;
  const std::scoped_lock lock{pool.mutex_};
  block_->in_graph = false;
  block_->leased = false;
  pool.context_.module().check(result);
}

ScratchPool::Lease::~Lease() {
  const bool in_flight = !finished_ && !info_.capturing;
  const Context& context = pool_.context_;
  // With no way to tell when the stream is done with it, the block stays leased for good.
  if (in_flight &&
      context.attempt(&BackendTable::record_event, stream_, block_->last_use.handle()) !=
          Result::ok &&
      context.attempt(&BackendTable::synchronize, stream_) != Result::ok) {
    return;
  }
  const std::scoped_lock lock{pool_.mutex_};
  block_->leased = false;
  block_->in_flight = in_flight;
  block_->user = info_;
}

std::byte* ScratchPool::Lease::data() const { return block_->data; }
uintptr_t ScratchPool::Lease::on_device() const { return block_->on_device; }
int64_t ScratchPool::Lease::bytes() const { return block_->bytes; }

ScratchPool::Holding::Holding(ScratchPool& pool, int64_t bytes)
    : pool_(pool),
      block_(pool.acquire({.memory = Memory::device,
                           .wanted = bytes,
                           .least = bytes,
                           .past_cap = true,
                           .idle = true},
                          {})) {}

// With no way to tell when the streams are done with it, the block stays leased for good.
ScratchPool::Holding::~Holding() {
  const std::scoped_lock lock{pool_.mutex_};
  block_->leased = lost_track_;
}

uintptr_t ScratchPool::Holding::on_device() const { return block_->on_device; }

void ScratchPool::Holding::note_use(StreamHandle stream) const noexcept {
  try {
    mark(stream);
  } catch (...) {
    lost_track_ = true;
  }
}

void ScratchPool::Holding::mark(StreamHandle stream) const {
  const Context& context = pool_.context_;
  const StreamInfo info = context.inspect(stream);
  if (info.capturing) {
    ++block_->graphs;
    const auto let_go = [](void* graphs) { --*static_cast<std::atomic<int>*>(graphs); };
    return context.call(&BackendTable::tie_to_graph, stream, +let_go, &block_->graphs);
  }
  // Recording may wait for a full queue, so the use leaves the list for that time.
  std::list<Use> own;
  std::list<Use>& uses = block_->uses;
  std::unique_lock lock{pool_.mutex_};
  const auto reusable = std::ranges::find_if(
      uses, [&](const Use& use) { return use.stream_id == info.id || use.end.passed(); });
  if (reusable != uses.end()) own.splice(own.end(), uses, reusable);
  lock.unlock();
  Use& use = own.empty() ? own.emplace_back(context) : own.front();
  use.stream_id = info.id;
  use.end.record(stream);
  lock.lock();
  uses.splice(uses.begin(), own);
}

bool ScratchPool::is_idle(Block& block) {
  if (block.leased || block.in_graph || block.graphs > 0) return false;
  block.uses.remove_if([](const Use& use) { return use.end.passed(); });
  if (!block.uses.empty()) return false;
  block.in_flight = block.in_flight && !block.last_use.passed();
  return !block.in_flight;
}

ScratchPool::Block* ScratchPool::acquire(const Request& request, const StreamInfo& stream) {
  Request adjusted = request;
  adjusted.past_cap |= stream.capturing;
  if (Block* block = reuse(request, request.wanted, stream)) return block;
  if (Block* block = grow(adjusted, false)) return block;
  if (Block* block = reuse(request, request.least, stream)) return block;
  if (Block* block = grow(adjusted, true)) return block;
  release_idle();
  if (Block* block = grow(adjusted, true)) return block;
  fail(ErrorCode::out_of_memory,
       "the pool of {} scratch is at its cap, with no {} B to spare; synchronise other streams or "
       "raise the cap with configure_scratch",
       name_of(request.memory), request.least);
}

/// Prefers the stream's own block, and then the smallest that will do.
ScratchPool::Block* ScratchPool::reuse(const Request& request, int64_t least,
                                       const StreamInfo& stream) {
  const std::scoped_lock lock{mutex_};
  Block* best = nullptr;
  for (Block& block : blocks_) {
    if (block.leased || block.memory != request.memory || block.bytes < least) continue;
    const bool own =
        !request.idle && block.user.id == stream.id &&
        (stream.capturing ? block.in_graph && block.user.capture_id == stream.capture_id
                          : block.in_flight);
    if (own) {
      best = &block;
      break;
    }
    // Graphs and tables keep their blocks for long, so they get none that is far too large.
    if ((stream.capturing || request.idle) && block.bytes > block_size(least)) continue;
    if ((best == nullptr || block.bytes < best->bytes) && is_idle(block)) best = &block;
  }
  if (best != nullptr) best->leased = true;
  return best;
}

ScratchPool::Block* ScratchPool::grow(const Request& request, bool may_shrink) {
  std::unique_lock lock{mutex_};
  Account& balance = account(request.memory);
  const auto cap = static_cast<int64_t>(std::min<std::size_t>(
      request.memory == Memory::pinned ? settings_.max_pinned_bytes : settings_.max_device_bytes,
      INT64_MAX));
  const int64_t rest = cap - balance.held;
  int64_t bytes = block_size(request.wanted);
  if (!request.past_cap && bytes > rest / share_of_rest) {
    bytes = std::max(round_down(std::clamp<int64_t>(rest / share_of_rest, 0, bytes), 256),
                     request.least);
    if (!may_shrink || bytes > rest) return nullptr;
  }
  balance.held += bytes;
  const ScratchAllocator allocator = settings_.allocator;

  // Allocating may wait for the device, and other streams must not wait with it.
  lock.unlock();
  std::list<Block> added;
  try {
    fill(added.emplace_back(context_, request.memory, bytes), allocator);
  } catch (...) {
    lock.lock();
    balance.held -= bytes;
    throw;
  }
  lock.lock();
  balance.peak = std::max(balance.peak, balance.held);
  blocks_.splice(blocks_.end(), added);
  return &blocks_.back();
}

void ScratchPool::fill(Block& block, const ScratchAllocator& allocator) const {
  const bool pinned = block.memory == Memory::pinned;
  const auto bytes = static_cast<std::size_t>(block.bytes);
  void* data = nullptr;
  if (allocator.allocate) {
    block.deallocate = allocator.deallocate;
    data = allocator.allocate(bytes, block.memory);
    if (data == nullptr) {
      fail(ErrorCode::out_of_memory,
           "the scratch allocator has no {} B of {} memory; free some, or lower chunk_bytes", bytes,
           name_of(block.memory));
    }
  } else {
    // This fails only with the context gone, and the memory with it.
    block.deallocate = [context = context_](void* memory, std::size_t /*bytes*/, Memory kind) {
      context.attempt(&BackendTable::release, kind == Memory::pinned, memory);
    };
    context_.call(&BackendTable::allocate, pinned, bytes, &data);
  }
  block.data = static_cast<std::byte*>(data);
  PointerInfo info{};
  if (context_.attempt(&BackendTable::classify, data, &info) != Result::ok ||
      address_of(data) % 256 != 0 ||
      info.place != (pinned ? PointerInfo::Place::pinned : PointerInfo::Place::device)) {
    block.deallocate(data, bytes, block.memory);
    fail(ErrorCode::invalid_argument,
         "scratch at {} is not {} memory aligned to 256 bytes; check the scratch allocator", data,
         name_of(block.memory));
  }
  block.on_device = info.device_address;
}

void ScratchPool::release_idle() {
  std::list<Block> idle;
  const auto free_all = [&] {
    for (const Block& block : idle)
      block.deallocate(block.data, static_cast<std::size_t>(block.bytes), block.memory);
  };
  try {
    const std::scoped_lock lock{mutex_};
    for (auto next = blocks_.begin(); next != blocks_.end();) {
      const auto block = next++;
      if (!is_idle(*block)) continue;
      account(block->memory).held -= block->bytes;
      idle.splice(idle.end(), blocks_, block);
    }
    pinned_.peak = pinned_.held;
    device_.peak = device_.held;
  } catch (...) {
    free_all();
    throw;
  }
  free_all();
}

void ScratchPool::configure(ScratchSettings settings) {
  if (static_cast<bool>(settings.allocator.allocate) !=
      static_cast<bool>(settings.allocator.deallocate)) {
    fail(ErrorCode::invalid_argument,
         "the scratch allocator has only one function; give both allocate and deallocate");
  }
  release_idle();
  const std::scoped_lock lock{mutex_};
  settings_ = std::move(settings);
}

ScratchUsage ScratchPool::usage() const {
  const std::scoped_lock lock{mutex_};
  return {static_cast<std::size_t>(pinned_.held), static_cast<std::size_t>(device_.held),
          static_cast<std::size_t>(pinned_.peak), static_cast<std::size_t>(device_.peak)};
}

bool ScratchPool::has_own_allocator() const {
  const std::scoped_lock lock{mutex_};
  return static_cast<bool>(settings_.allocator.allocate);
}

}  // namespace ndcopy::detail
