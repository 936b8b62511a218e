#include "mpi/segment.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <utility>

#include "mpi/fail.hpp"

namespace ndcopy::mpi::detail {
namespace {

/// The system would fill all memory before it refused a vast file, and answers one past the
/// process's limit with a signal.
bool may_ask_for(std::int64_t bytes) {
  rlimit limit{};
  return bytes / sysconf(_SC_PAGESIZE) < sysconf(_SC_PHYS_PAGES) / 2 &&
         getrlimit(RLIMIT_FSIZE, &limit) == 0 && std::cmp_less_equal(bytes, limit.rlim_cur);
}

}  // namespace

std::unique_ptr<Segment> Segment::create(std::int64_t bytes) {
  if (!may_ask_for(bytes)) return nullptr;
  auto segment = std::make_unique<Segment>();
  const int file = segment->descriptor_ = memfd_create("ndcopy", MFD_CLOEXEC);
  struct stat facts{};
  if (file < 0 || fstat(file, &facts) != 0 || posix_fallocate(file, 0, bytes) != 0 ||
      !segment->map(bytes, PROT_READ | PROT_WRITE)) {
    return nullptr;
  }
  segment->ticket_ = {getpid(), file, facts.st_dev, facts.st_ino};
  return segment;
}

std::unique_ptr<Segment> Segment::open(const Ticket& ticket, std::int64_t bytes) {
  const std::string path = text("/proc/", ticket.process, "/fd/", ticket.descriptor);
  // In another container the number may be another process's, whose files must stay unopened.
  struct stat facts{};
  if (stat(path.c_str(), &facts) != 0 || facts.st_dev != ticket.file_system ||
      facts.st_ino != ticket.inode || facts.st_size != bytes) {
    return nullptr;
  }
  auto segment = std::make_unique<Segment>();
  segment->descriptor_ = ::open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (segment->descriptor_ < 0 || !segment->map(bytes, PROT_READ)) return nullptr;
  segment->close();
  return segment;
}

Segment::~Segment() {
  close();
  if (data_ != nullptr) munmap(data_, bytes_);
}

void Segment::close() noexcept {
  if (descriptor_ >= 0) ::close(std::exchange(descriptor_, -1));
}

bool Segment::map(std::int64_t bytes, int protection) {
  bytes_ = static_cast<std::size_t>(bytes);
  void* const data = mmap(nullptr, bytes_, protection, MAP_SHARED | MAP_POPULATE, descriptor_, 0);
  if (data != MAP_FAILED) data_ = static_cast<std::byte*>(data);
  return data_ != nullptr;
}

}  // namespace ndcopy::mpi::detail
