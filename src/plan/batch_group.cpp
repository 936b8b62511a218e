#include "plan/batch_group.hpp"

#include <algorithm>
#include <tuple>

#include "plan/transfer_plan.hpp"

namespace ndcopy::detail {
namespace {

/// Host threads share out whole pieces, and a slot of the ring holds at least two.
constexpr int64_t usual_piece_bytes = 64 * kib;
/// What it costs a thread to begin a piece, as bytes that it could have copied.
constexpr int64_t piece_overhead_bytes = 128;
/// A piece on the wire starts on a cache line if it is long enough to gain from that.
constexpr int64_t min_lined_piece_bytes = 256;
constexpr int64_t line_bytes = 64;

void cut_for_host(const Member& member, Shapes& shapes, BatchGroup& group) {
  const Problem whole = shapes[member.entry.shape];
  const int64_t size = std::max(whole.layout.dst_size, whole.layout.src_size);
  if (whole.layout.count() * size <= 4 * usual_piece_bytes) {
    return group.pieces.add(member.entry, whole.layout.count() * size + piece_overhead_bytes);
  }
  const Chunks chunks{whole.layout, usual_piece_bytes / size};
  for (int64_t index = 0; index < chunks.size(); ++index) {
    const Problem piece = step_of(chunks[index], whole.op, true);
    group.pieces.add(shapes.enter(piece, member.entry.dst, member.entry.src),
                     piece.layout.count() * size + piece_overhead_bytes);
  }
}

/// Between two devices, the source's takes the host's part.
void cut_for_wire(const Member& member, Tables tables, int64_t piece_bytes, Shapes& shapes,
                  BatchGroup& group) {
  const Side host_side = tables.dst == nullptr ? Side::dst : Side::src;
  TransferPlan plan;
  plan.lay_wire(shapes[member.entry.shape], host_side, true);
  const Chunks chunks = plan.chunks(piece_bytes);
  for (int64_t index = 0; index < chunks.size(); ++index) {
    const Stages stages = plan.stages(chunks[index]);
    const auto offset = static_cast<uintptr_t>(group.pieces.bytes());
    const Entry pack =
        shapes.enter(plan.is_upload() ? stages.host : stages.device, offset, member.entry.src);
    const Entry unpack =
        shapes.enter(plan.is_upload() ? stages.device : stages.host, member.entry.dst, offset);
    if (tables.dst != nullptr)
      tables.dst->add(shapes, unpack, {member.buffers.dst, 0}, Side::dst, group.tasks[0]);
    if (tables.src != nullptr)
      tables.src->add(shapes, pack, {0, member.buffers.src}, Side::dst, group.tasks[1]);
    const int64_t bytes = round_up(
        stages.wire_bytes, stages.wire_bytes < min_lined_piece_bytes ? vector_bytes : line_bytes);
    group.pieces.add(plan.is_upload() ? pack : unpack, bytes);
    group.max_piece_bytes = std::max(group.max_piece_bytes, bytes);
  }
}

}  // namespace

BatchGroup plan_group(Way way, std::vector<Member> members, Tables tables, const Options& options,
                      Shapes& shapes) {
  // Like entries come together, so that few launches do them. On the wire each stage either moves
  // or converts, according to which type is the narrower.
  const auto kind_of = [&](const Member& member) {
    const Side near = tables.dst == nullptr ? Side::dst : Side::src;
    const bool converts_near =
        way == Way::wire && !member.is_move && converts_on(near, shapes[member.entry.shape]);
    return std::tuple{member.is_move, converts_near, member.buffers};
  };
  if (way != Way::host) std::ranges::stable_sort(members, {}, kind_of);
  const int64_t piece_bytes =
      options.chunk_bytes > 0
          ? std::clamp<int64_t>(options.chunk_bytes / 2, vector_bytes, usual_piece_bytes)
          : usual_piece_bytes;
  BatchGroup group;
  group.way = way;
  for (const Member& member : members) {
    if (way == Way::host) {
      cut_for_host(member, shapes, group);
    } else if (way == Way::wire) {
      cut_for_wire(member, tables, piece_bytes, shapes, group);
    } else {
      // Across the link, threads follow the host's memory.
      BatchTable& table = tables.dst != nullptr ? *tables.dst : *tables.src;
      table.add(shapes, member.entry, member.buffers, tables.src == nullptr ? Side::src : Side::dst,
                group.tasks[0]);
    }
  }
  return group;
}

int64_t WireChunks::usual_slot_bytes(const BatchGroup& group, const Options& options) {
  const int64_t total = group.pieces.bytes();
  return std::clamp(slot_bytes_for(total, options), least_slot_bytes(group), total);
}

WireChunks::WireChunks(const BatchGroup& group, int64_t slot_bytes)
    : pieces_(group.pieces),
      step_(slot_bytes >= pieces_.bytes() ? pieces_.bytes() : slot_bytes - group.max_piece_bytes) {}

}  // namespace ndcopy::detail
