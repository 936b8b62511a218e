// Names every GPU kernel by a family and an element operation, and has a table of each. Code that
// needs a fact about either, or a list of all, reads the tables, so an enumerator may be appended.
#pragma once

#include <array>
#include <cstddef>

#include "ndcopy/detail/scalar.hpp"

namespace ndcopy::detail {

/// How a kernel goes through memory. catalog.hpp gives the code of each family.
enum class Family : U8 {
  elements,
  vectors,
  tiles,
  rows,
  batch_moves,
  batch_generic,
  indexed_moves,
  indexed_generic,
  sort,
  store,
  fill,
  indexed_sums,
  scaled_generic,
  scaled_packs,
  small_batch_moves,
  small_batch_generic,
  converting_rows,
  indexed_updates
};

struct FamilyInfo {
  Family family;
  const char* name;        // The OpenCL kernel has this name.
  bool has_kernel_per_op;  // If not, the family has one kernel, which ignores the `OpId`.
};

/// The table has one row for each `Family`, at the index of the enumerator's value.
inline constexpr std::array family_table = std::to_array<FamilyInfo>({
    {Family::elements, "elements", true},
    {Family::vectors, "vectors", true},
    {Family::tiles, "tiles", true},
    {Family::rows, "rows", false},
    {Family::batch_moves, "batch_moves", false},
    {Family::batch_generic, "batch_generic", false},
    {Family::indexed_moves, "indexed_moves", false},
    {Family::indexed_generic, "indexed_generic", false},
    {Family::sort, "sort", false},
    {Family::store, "store", false},
    {Family::fill, "fill", false},
    {Family::indexed_sums, "indexed_sums", false},
    {Family::scaled_generic, "scaled_generic", false},
    {Family::scaled_packs, "scaled_packs", false},
    {Family::small_batch_moves, "small_batch_moves", false},
    {Family::small_batch_generic, "small_batch_generic", false},
    {Family::converting_rows, "converting_rows", true},
    {Family::indexed_updates, "indexed_updates", false},
});

/// The element operations that have code of their own, which ops.hpp defines. An operation "by
/// width" has one kernel for each pair of element sizes, which serves all types of those sizes.
/// `generic` does all other operations, more slowly.
enum class OpId : U8 {
  move1,
  move2,
  move4,
  move8,
  move16,
  swap2,
  swap4,
  swap8,
  conjugate_c64,
  conjugate_c128,
  f32_from_f64,
  f64_from_f32,
  f16_from_f32,
  f32_from_f16,
  bf16_from_f32,
  f32_from_bf16,
  f32_from_u8,
  u8_from_f32,
  i32_from_i64,
  i64_from_i32,
  c64_from_c128,
  c128_from_c64,
  combine_f16,
  combine_bf16,
  combine_f32,
  combine_f64,
  combine_c64,
  combine_c128,
  convert_by_width,
  combine_by_width,
  generic
};

enum class OpAction : U8 { move, swap, conjugate, convert, combine, any };

struct OpInfo {
  OpId id;
  OpAction action;
  Kind dst;  // A swap names the unsigned integer of its size, but serves every real type.
  Kind src;
  int move_bytes = 0;
};

/// The table has one row for each `OpId`, at the index of the enumerator's value.
inline constexpr std::array op_table = std::to_array<OpInfo>({
    {OpId::move1, OpAction::move, Kind::record, Kind::record, 1},
    {OpId::move2, OpAction::move, Kind::record, Kind::record, 2},
    {OpId::move4, OpAction::move, Kind::record, Kind::record, 4},
    {OpId::move8, OpAction::move, Kind::record, Kind::record, 8},
    {OpId::move16, OpAction::move, Kind::record, Kind::record, 16},
    {OpId::swap2, OpAction::swap, Kind::u16, Kind::u16},
    {OpId::swap4, OpAction::swap, Kind::u32, Kind::u32},
    {OpId::swap8, OpAction::swap, Kind::u64, Kind::u64},
    {OpId::conjugate_c64, OpAction::conjugate, Kind::c64, Kind::c64},
    {OpId::conjugate_c128, OpAction::conjugate, Kind::c128, Kind::c128},
    {OpId::f32_from_f64, OpAction::convert, Kind::f32, Kind::f64},
    {OpId::f64_from_f32, OpAction::convert, Kind::f64, Kind::f32},
    {OpId::f16_from_f32, OpAction::convert, Kind::f16, Kind::f32},
    {OpId::f32_from_f16, OpAction::convert, Kind::f32, Kind::f16},
    {OpId::bf16_from_f32, OpAction::convert, Kind::bf16, Kind::f32},
    {OpId::f32_from_bf16, OpAction::convert, Kind::f32, Kind::bf16},
    {OpId::f32_from_u8, OpAction::convert, Kind::f32, Kind::u8},
    {OpId::u8_from_f32, OpAction::convert, Kind::u8, Kind::f32},
    {OpId::i32_from_i64, OpAction::convert, Kind::i32, Kind::i64},
    {OpId::i64_from_i32, OpAction::convert, Kind::i64, Kind::i32},
    {OpId::c64_from_c128, OpAction::convert, Kind::c64, Kind::c128},
    {OpId::c128_from_c64, OpAction::convert, Kind::c128, Kind::c64},
    {OpId::combine_f16, OpAction::combine, Kind::f16, Kind::f16},
    {OpId::combine_bf16, OpAction::combine, Kind::bf16, Kind::bf16},
    {OpId::combine_f32, OpAction::combine, Kind::f32, Kind::f32},
    {OpId::combine_f64, OpAction::combine, Kind::f64, Kind::f64},
    {OpId::combine_c64, OpAction::combine, Kind::c64, Kind::c64},
    {OpId::combine_c128, OpAction::combine, Kind::c128, Kind::c128},
    {OpId::convert_by_width, OpAction::convert, Kind::record, Kind::record},
    {OpId::combine_by_width, OpAction::combine, Kind::record, Kind::record},
    {OpId::generic, OpAction::any, Kind::record, Kind::record},
});

constexpr const FamilyInfo& info_of(Family family) {
  return family_table.at(static_cast<std::size_t>(family));
}
constexpr const OpInfo& info_of(OpId id) { return op_table.at(static_cast<std::size_t>(id)); }

constexpr bool combines(OpId op) { return info_of(op).action == OpAction::combine; }

constexpr bool is_by_width(OpId op) {
  return op == OpId::convert_by_width || op == OpId::combine_by_width;
}

/// The sizes in bytes that numbers have.
inline constexpr std::array number_widths = std::to_array<U8>({1, 2, 4, 8, 16});

/// The numbers of packs that a thread of `Family::scaled_packs` can rearrange. With 0 it takes
/// single elements.
inline constexpr std::array scaled_pack_counts = std::to_array<U8>({0, 1, 3, 4, 8});

struct KernelId {
  Family family;
  OpId op;
  U8 dst_bytes = 0;  // Only an operation by width reads the two sizes.
  U8 src_bytes = 0;
  U8 packs = 0;  // Only `Family::scaled_packs` reads this.
};

/// Calls `visitor(KernelId)` for every family with every operation, whether or not that has a
/// kernel.
template <class Visitor>
void for_each_kernel_id(const Visitor& visitor) {
  for (const FamilyInfo& family : family_table) {
    for (const OpInfo& op : op_table) {
      if (!is_by_width(op.id)) {
        visitor(KernelId{family.family, op.id});
        continue;
      }
      for (const U8 dst_bytes : number_widths) {
        for (const U8 src_bytes : number_widths) {
          for (const U8 packs : scaled_pack_counts) {
            visitor(KernelId{family.family, op.id, dst_bytes, src_bytes, packs});
            if (family.family != Family::scaled_packs) break;
          }
        }
      }
    }
  }
}

}  // namespace ndcopy::detail
