// Memory that two processes of one node map.
//
// It is a file without a name, which the reader opens through the owner's descriptor. Unlike a
// window of MPI it takes no room in /dev/shm, can fail on one rank alone, and is freed without the
// other ranks: it lasts until both ends have unmapped it, or died.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

namespace ndcopy::mpi::detail {

/// Tells another process how to find a segment. Ranks send it to each other as bytes.
struct Ticket {
  std::int64_t process = 0;  // 0 if there is no segment.
  std::int64_t descriptor = 0;
  std::uint64_t file_system = 0;
  std::uint64_t inode = 0;
};

class Segment {
 public:
  /// Both return null if the system refuses. An opened segment can only be read.
  static std::unique_ptr<Segment> create(std::int64_t bytes);
  static std::unique_ptr<Segment> open(const Ticket& ticket, std::int64_t bytes);

  Segment() = default;
  Segment(const Segment&) = delete;
  Segment& operator=(const Segment&) = delete;
  ~Segment();

  [[nodiscard]] std::byte* data() const { return data_; }
  /// Of a created segment. It is good until `close`.
  [[nodiscard]] const Ticket& ticket() const { return ticket_; }
  /// Gives the descriptor back, and keeps the memory.
  void close() noexcept;

 private:
  bool map(std::int64_t bytes, int protection);

  int descriptor_ = -1;
  Ticket ticket_;
  std::byte* data_ = nullptr;
  std::size_t bytes_ = 0;
};

}  // namespace ndcopy::mpi::detail
