// A band is a few rows of a matrix. It is copied tile by tile, and each tile goes from the source
// through registers to the destination, a cache line's bytes of each column at a time. Every store
// also prefetches for the next tile, so that reads, shuffles and writes are always under way
// together. A wide matrix is copied one block of columns at a time.
//
// A copy that is not streamed prefetches the next columns of the destination too. One that is in
// the second-level cache prefetches nothing.
//
// A conversion first puts the tile's rows into a buffer. So does a move whose rows would push each
// other out of the cache, since the transposition reads each of their lines in four parts.
//
// If streamed columns start at different offsets within a cache line, a band reads as many extra
// rows as fill a line, and goes through a buffer. Each column then takes from the buffer the lines
// that start within the band. So only the two ends of a column are ever partial lines, which the
// processor must read before it writes them.
#include "host/bands.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <memory>
#include <vector>

namespace ndcopy::detail {
namespace {

/// The most rows that a band reads. Beside its own, it may have the rows before the first whole
/// line and those left over after the last band.
constexpr int64_t max_rows_read(int64_t band_rows) { return 2 * band_rows + cache_line; }
/// The bytes of each row in a tile, except in a streamed conversion. Half or twice as many are no
/// faster on a Xeon or on Zen 4.
constexpr int64_t tile_row_bytes = 256;
/// A vector loop takes this many elements in a step if one of its types is a byte.
constexpr int64_t min_converted_columns = 64;
/// The columns in a block, which bounds the table of offsets. Narrower blocks are slower, because
/// the hardware prefetcher starts anew with each.
constexpr int64_t streamed_block_columns = 8192;
/// A smaller copy needs narrower blocks, so that it has enough bands for its threads.
constexpr int64_t unstreamed_block_columns = 512;
/// Rows that have left the second-level cache are prefetched again, this many before their use.
constexpr int64_t refetch_lead_rows = 4;

/// Fills `out` with the offsets on `side` of consecutive indices of `axes`, from `first` onwards.
void list_offsets(std::span<const Axis> axes, Side side, int64_t first, std::span<int64_t> out) {
  for (auto next = out.begin(); next != out.end();) {
    int64_t offset = 0;
    int64_t rest = first + (next - out.begin());
    const int64_t count = std::min(axes[0].extent - rest % axes[0].extent, out.end() - next);
    for (const Axis& a : axes) {
      offset += rest % a.extent * a.stride(side);
      rest /= a.extent;
    }
    for (const auto end = next + count; next != end; ++next, offset += axes[0].stride(side))
      *next = offset;
  }
}

/// Whether the rows all fall into one or two sets of the first-level cache, in which addresses that
/// are whole pages apart have the same set.
bool rows_collide(const Matrix& matrix) {
  return address_bits(matrix.rows.axes(), Side::src, 0) % (page_bytes / 2) == 0;
}

/// Whether the rows of a tile push each other out of the second-level cache between their prefetch
/// and their use. That takes the high bands of narrow elements, and huge pages.
bool rows_leave_second_level(const Matrix& matrix) {
  return matrix.dst_width <= 2 && address_bits(matrix.rows.axes(), Side::src, 0) % (32 * kib) == 0;
}

int64_t streamed_band_rows(const BandLimits& limits, bool is_ragged, bool buffers_rows,
                           int64_t width) {
  const BandHeight& aligned = buffers_rows ? limits.buffered : limits.direct;
  const BandHeight& height = is_ragged ? limits.ragged : aligned;
  return std::clamp(height.column_bytes / width, height.min_rows, height.max_rows);
}

/// High bands write long runs. A line of each row must stay in the first-level cache while it is
/// read, and rows that are many lines apart have few of its sets.
int64_t unstreamed_band_rows(const Matrix& matrix) {
  if (address_bits(matrix.rows.axes(), Side::src, 0) % (4 * cache_line) == 0) return 64;
  return matrix.across <= 2 * cache_line || matrix.dst_width <= 2 ? BandHeight::most_rows : 128;
}

}  // namespace

/// A buffer that stays in the cache, and holds the rows or columns of a tile as dense pieces.
class TileBuffer {
 public:
  /// The pieces lie an odd number of lines apart, so that they spread over the sets of the cache.
  TileBuffer(int64_t pieces, int64_t bytes)
      : pitch_((ceil_div(bytes, cache_line) | 1) * cache_line),
        offsets_(static_cast<size_t>(pieces)),
        storage_(pieces == 0
                     ? nullptr
                     : std::make_unique_for_overwrite<std::byte[]>(pieces * pitch_ + cache_line)) {
    for (int64_t piece = 0; piece < pieces; ++piece) offsets_[piece] = piece * pitch_;
  }

  [[nodiscard]] std::byte* data() const {
    return storage_.get() + bytes_to_line(address_of(storage_.get()));
  }
  [[nodiscard]] const int64_t* offsets() const { return offsets_.data(); }
  [[nodiscard]] int64_t pitch() const { return pitch_; }

 private:
  int64_t pitch_;
  std::vector<int64_t> offsets_;
  std::unique_ptr<std::byte[]> storage_;
};

struct HostBands::Band {
  int64_t dst;  // The offset of the band's first row, in the matrix's first column.
  int64_t src;  // The offset of the matrix's first row, in the band's first column.
  int64_t first_column;
  int64_t columns;
  int64_t rows;       // The number of rows that the band reads.
  int64_t own_bytes;  // The bytes of a column up to where the next band starts.
  bool is_first;
  bool is_last;
  bool is_whole_lines;
  std::array<int64_t, max_rows_read(BandHeight::most_rows)> row_offsets;
};

/// Holds the buffers with which one thread copies bands.
class HostBands::Copier {
 public:
  Copier(const HostBands& bands, std::byte* dst, const std::byte* src)
      : bands_(bands),
        matrix_(bands.matrix_),
        width_class_(std::countr_zero(static_cast<uint64_t>(matrix_.dst_width))),
        dst_(dst),
        src_(src),
        rows_(bands.buffers_rows_ ? std::min(max_rows_read(bands.band_rows_), bands.rows_) : 0,
              bands.tile_columns_ * matrix_.dst_width + 16),
        transposed_(bands.streams_ ? bands.tile_columns_ + 16 / matrix_.dst_width : 0,
                    2 * bands.band_rows_ * matrix_.dst_width + cache_line) {}
  Copier(const Copier&) = delete;
  Copier& operator=(const Copier&) = delete;
  ~Copier() {
    if (bands_.streams_) simd_.finish_streaming();
  }

  void copy_band(const Band& band, const Band& next) {
    if (column_offsets_.empty() || band.first_column != first_column_) {
      first_column_ = band.first_column;
      column_offsets_.resize(static_cast<size_t>(band.columns + SimdLoops::max_columns_ahead));
      list_offsets(matrix_.columns.axes(), Side::dst, first_column_, column_offsets_);
    }
    for (int64_t column = 0, count = 0; column < band.columns; column += count) {
      count = bands_.piece(column, bands_.tile_columns_, band.columns);
      Lookahead ahead =
          column + count < band.columns ? source_of(band, column + count) : source_of(next, 0);
      copy_tile(band, column, count, ahead);
      ahead.finish();
    }
  }

 private:
  [[nodiscard]] Lookahead source_of(const Band& band, int64_t column) const {
    const int64_t rows = bands_.prefetches_src_ ? band.rows : 0;
    return {src_ + band.src + column * matrix_.src_width, std::span{band.row_offsets}.first(rows),
            bands_.piece(column, bands_.tile_columns_, band.columns) * matrix_.src_width,
            column > 0};
  }

  void copy_tile(const Band& band, int64_t column, int64_t columns, Lookahead& ahead) const {
    const std::byte* src = src_ + band.src + column * matrix_.src_width;
    Transposition tile{band.row_offsets.data(), band.rows, &column_offsets_[column], columns};
    if (bands_.buffers_rows_) {
      buffer_rows(src, tile, ahead);
      src = rows_.data();
      tile.row_offsets = rows_.offsets();
    }
    std::byte* const dst = dst_ + band.dst;
    if (bands_.is_cached_) return simd_.transpose[width_class_](dst, src, tile);
    if (!bands_.streams_) return simd_.prefetch_and_transpose[width_class_](dst, src, tile, ahead);
    if (!band.is_whole_lines) return write_through_buffer(band, src, tile, ahead);
    simd_.stream_transposed[width_class_](dst, src, tile, ahead);
  }

  /// Converts or copies the tile's rows into `rows_`. It prefetches only a part of the next tile
  /// and leaves the rest to the stores, so that memory is read during both halves of the work.
  void buffer_rows(const std::byte* src, const Transposition tile, Lookahead& ahead) const {
    const int64_t bytes = tile.columns * matrix_.src_width;
    const int64_t prefetched = bytes - std::min(bytes / 2, tile.columns * matrix_.dst_width);
    const int64_t lines = prefetched / cache_line;
    const Converter* const converter = bands_.converter_;
    const int64_t refetched_rows = bands_.refetches_rows_ ? tile.rows - refetch_lead_rows : 0;
    std::byte* to = rows_.data();
    // The compiler keeps a local copy in registers.
    Lookahead local = ahead;
    for (int64_t row = 0; row < tile.rows; ++row, to += rows_.pitch()) {
      local.advance(lines);
      if (row < refetched_rows) {
        prefetch_near(address_of(src + tile.row_offsets[row + refetch_lead_rows]), bytes);
      }
      if (converter != nullptr) {
        (*converter)(to, src + tile.row_offsets[row], tile.columns);
      } else {
        std::memcpy(to, src + tile.row_offsets[row], static_cast<size_t>(bytes));
      }
    }
    ahead = local;
  }

  void write_through_buffer(const Band& band, const std::byte* src, Transposition tile,
                            Lookahead& ahead) const {
    std::byte* const dst = dst_ + band.dst;
    const int64_t bytes = band.rows * matrix_.dst_width;
    const std::span places{tile.column_offsets, static_cast<size_t>(tile.columns)};
    if (band.is_first || band.is_last) {
      for (const int64_t place : places) {
        const uintptr_t begin = address_of(dst + place);
        prefetch_ends(band.is_first ? begin : 0, band.is_last ? begin + bytes : 0);
      }
    }
    tile.column_offsets = transposed_.offsets();
    simd_.transpose[width_class_](transposed_.data(), src, tile);
    for (int64_t c = 0; c < tile.columns; ++c) {
      std::byte* const to = dst + places[c];
      const int64_t begin = band.is_first ? 0 : bytes_to_line(address_of(to));
      const int64_t end =
          band.is_last ? bytes : band.own_bytes + bytes_to_line(address_of(to + band.own_bytes));
      ahead.advance(bytes / cache_line);
      simd_.stream(to + begin, transposed_.data() + transposed_.offsets()[c] + begin, end - begin);
    }
  }

  const HostBands& bands_;
  const Matrix& matrix_;
  const SimdLoops& simd_ = simd_loops();
  int width_class_;  // The index into `SimdLoops::transpose`.
  std::byte* dst_;
  const std::byte* src_;
  TileBuffer rows_;        // This buffer has a piece for each row.
  TileBuffer transposed_;  // This buffer has a piece for each column.
  int64_t first_column_ = 0;
  std::vector<int64_t> column_offsets_;
};

HostBands::HostBands(const BandedMatrix& banded, const Converter* converter, const HostPlan& plan,
                     uintptr_t dst)
    : matrix_(banded.matrix),
      converter_(converter),
      streams_(plan.streaming),
      is_cached_(plan.is_cached),
      prefetches_src_(streams_ || (!is_cached_ && matrix_.across > tile_row_bytes)),
      rows_(matrix_.rows.count()),
      columns_(matrix_.columns.count()),
      refetches_rows_(rows_leave_second_level(matrix_)),
      buffers_rows_(converter != nullptr || refetches_rows_ ||
                    (banded.limits.buffers_colliding_rows && rows_collide(matrix_))),
      block_columns_(streams_ ? streamed_block_columns : unstreamed_block_columns),
      tile_columns_(
          (streams_ && converter != nullptr ? banded.limits.converted_tile_bytes : tile_row_bytes) /
          std::max(matrix_.dst_width, matrix_.src_width)) {
  const int64_t width = matrix_.dst_width;
  if (streams_) {
    ragged_ = !matrix_.columns_start_alike(dst, cache_line);
    head_rows_ = ragged_ ? 0 : bytes_to_line(dst + matrix_.around.dst_offset) / width;
    band_rows_ = streamed_band_rows(banded.limits, ragged_, buffers_rows_, width);
  } else {
    band_rows_ = unstreamed_band_rows(matrix_);
  }
  if (converter != nullptr) tile_columns_ = std::max(tile_columns_, min_converted_columns);
  if (is_cached_ && !buffers_rows_) tile_columns_ = block_columns_;
  bands_ = std::max<int64_t>((rows_ - head_rows_) / band_rows_, 1);
  blocks_ = (columns_ - 16 / width) / block_columns_ + 1;
}

int64_t HostBands::piece(int64_t first, int64_t usual, int64_t whole) const {
  return piece_length(first, usual, whole, matrix_.dst_width);
}

void HostBands::describe(int64_t index, Band& band) const {
  const int64_t width = matrix_.dst_width;
  const int64_t number = index % bands_;
  band.is_first = number == 0;
  band.is_last = number + 1 == bands_;
  const int64_t first = band.is_first ? 0 : head_rows_ + number * band_rows_;
  const int64_t end = band.is_last ? rows_ : head_rows_ + (number + 1) * band_rows_;
  band.own_bytes = (end - first) * width;
  band.rows = end - first + (ragged_ && !band.is_last ? cache_line / width : 0);
  band.is_whole_lines = !ragged_ && first >= head_rows_ && band.own_bytes % cache_line == 0;
  list_offsets(matrix_.rows.axes(), Side::src, first, std::span{band.row_offsets}.first(band.rows));

  band.dst = matrix_.around.dst_offset + first * width;
  band.src = matrix_.around.src_offset;
  index /= bands_;
  for (const Axis& a : matrix_.around.axes()) {
    band.dst += index % a.extent * a.dst;
    band.src += index % a.extent * a.src;
    index /= a.extent;
  }
  band.first_column = index * block_columns_;
  band.columns = piece(band.first_column, block_columns_, columns_);
  band.src += band.first_column * matrix_.src_width;
}

void HostBands::run(int64_t begin, int64_t end, std::byte* dst, const std::byte* src) const {
  Copier copier{*this, dst, src};
  std::array<Band, 2> bands;
  describe(begin, bands[begin % 2]);
  for (int64_t index = begin; index < end; ++index) {
    const Band& band = bands[index % 2];
    Band& next = bands[1 - index % 2];
    const bool is_last = index + 1 == end;
    if (!is_last) describe(index + 1, next);
    copier.copy_band(band, is_last ? band : next);
  }
}

}  // namespace ndcopy::detail
