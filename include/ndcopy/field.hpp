// Fields: arrays that are kept on the host and on a device, and transferred only when needed.
// `docs/fields.md` is the guide.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "ndcopy/access.hpp"
#include "ndcopy/detail/spare.hpp"

namespace ndcopy {

class MemoryPool;

namespace detail {
class FieldState;
struct FieldGroupState;
struct FieldInsides;
}  // namespace detail

/// Names one *side* of a field: its host array, or its mirror on the device.
enum class Location : unsigned char { host, device };

inline constexpr Location on_host = Location::host;
inline constexpr Location on_device = Location::device;

/// Says what an access does with the elements. With `write`, the caller must set every element,
/// because the old values are not transferred.
enum class Intent : unsigned char { read, write, read_write };

/// Names the runtime, if any, in which a mirror is registered as the device copy of its host array.
enum class Mapping : unsigned char { none, openacc, openmp };

/// The options of a `Field`. Set them with designated initialisers, in this order:
/// `{.mirror_dtype = Kind::f32, .pinned = true}`.
struct FieldOptions {
  /// The mirror's element type, which must convert to and from the host's. The default is the
  /// host's.
  std::optional<DType> mirror_dtype = {};
  /// The mirror's axes from the slowest to the fastest. The default is the order of the host array.
  Indices mirror_axes = {};
  /// The axis that divides the field into blocks, which are tracked and transferred separately. The
  /// default is the host array's slowest axis.
  std::optional<int> block_axis = {};
  /// Allocates the host array in pinned memory, or holds a `Pin` of a wrapped array.
  bool pinned = false;
  /// Takes the host array from a pool of the process, and returns it there; see
  /// `release_field_pool`. A wrapped array cannot be pooled.
  bool pooled = false;
  /// Takes the mirror from this pool, which must belong to the field's device. The field keeps the
  /// pool alive.
  const MemoryPool* mirror_pool = nullptr;
  /// Maps the mirror to the host array in this runtime, so that its kernels find the host array
  /// present. The program must have linked the runtime. The host array must be dense, and the
  /// mirror must have its type and axis order. If the field's device is the host, the two sides are
  /// one array.
  Mapping mapping = Mapping::none;
  detail::Spare<6> spare = {};
};

/// Counts a field's transfers in one direction. A transfer moves one contiguous range of blocks.
struct Transfers {
  std::int64_t count = 0;
  std::int64_t bytes = 0;  ///< The bytes are counted in the mirror's type.
  /// The duration of the transfers that are complete. The time of a group's transfer is divided
  /// among its fields by their bytes.
  double seconds = 0;
};

/// Counts the transfers and the memory of one field.
struct FieldStatistics {
  Transfers to_device;
  Transfers to_host;
  std::int64_t host_bytes = 0;    ///< The bytes now allocated on the host; 0 for a wrapped array.
  std::int64_t device_bytes = 0;  ///< The bytes now allocated for the mirror.
};

/// Holds totals over all fields of the process. A member counts only as a part of its parent.
struct FieldTotals {
  std::int64_t fields = 0;  ///< The number of fields that are open now.
  std::int64_t peak_fields = 0;
  std::int64_t host_bytes = 0;  ///< The bytes now allocated on the host, without wrapped arrays.
  std::int64_t peak_host_bytes = 0;
  std::int64_t device_bytes = 0;  ///< The bytes now allocated for mirrors.
  std::int64_t peak_device_bytes = 0;
  std::int64_t transfers_to_device = 0;  ///< This and the next three include closed fields.
  std::int64_t transfers_to_host = 0;
  std::int64_t bytes_to_device = 0;
  std::int64_t bytes_to_host = 0;
  detail::Spare<> spare = {};
};

/// A host array with a dense *mirror* on a device. Both sides have the same extents and indices. A
/// *block* is the part of the array at one index of the block axis. For each block, the field knows
/// which sides are *fresh*, meaning that they hold the current values, and which are *stale*.
///
/// In every call, `blocks` is `all`, a `range` of step 1, or one index, which drops the block axis
/// from the view. `stream` must belong to the field's device, even for an access to the host side.
/// A call that is refused changes no element and loses no value.
class NDCOPY_API Field {
 public:
  /// Makes a field that owns a dense host array, whose elements are unspecified. Each side is
  /// allocated when it is first needed.
  Field(Device device, DType dtype, const Indices& extents, Order order = row_major,
        const FieldOptions& options = {});

  /// Makes a field from an existing host array of any strides, which gives the field its initial
  /// values. Until the field is closed, the caller keeps the array alive and uses it only through
  /// accesses. Never wrap the same elements twice, as each field would miss the other's writes;
  /// wrap them once, and take members.
  template <Writable Array>
  static Field wrap(Device device, Array&& array, const FieldOptions& options = {}) {
    return Field{device, detail::as_view(array), options};
  }

  /// Returns a *member*: a field for one index, or a range of step 1, of an axis other than the
  /// block axis. One index drops that axis. The member shares this field's host array, mirror,
  /// freshness and statistics, so an access to it transfers whole blocks of this field, even if it
  /// only writes. Accesses to members that share no element may be live at once on one side.
  ///
  /// Closing a member frees nothing. Once this field is closed or destroyed, every use of its
  /// members throws `invalid_argument`. A member refuses `member`, `discard`, `drop_mirror`,
  /// `resize` and `close_discarding`.
  [[nodiscard]] Field member(int axis, Slice indices);

  /// Returns a new field that owns its memory, and has this field's extents, types and options. The
  /// call reads this field at `location`, copies the values on that side, and waits for the copy.
  [[nodiscard]] Field clone(Location location) const;

  Field(Field&&) noexcept = default;
  Field& operator=(Field&&) noexcept = default;
  /// Closes the field as soon as its accesses have ended too. Unlike `close`, it cannot report a
  /// failure.
  ~Field() = default;

  /// Begins a read for work on `stream`. The stream waits for earlier writes, and transfers the
  /// blocks that are stale at `location`. The caller waits only where `copy_async` would, and while
  /// a side is allocated. `BasicAccess` says which accesses throw.
  [[nodiscard]] ReadAccess read(Location location, const Stream& stream, Slice blocks = all) const {
    return ReadAccess{acquire(location, Intent::read, &stream, blocks)};
  }
  /// Begins an access on `stream` that must set every element of the blocks. It transfers none of
  /// them, and makes them stale on the other side.
  WriteAccess write(Location location, const Stream& stream, Slice blocks = all) {
    return WriteAccess{acquire(location, Intent::write, &stream, blocks)};
  }
  /// Begins an access on `stream` that transfers as `read` does, and makes the blocks stale on the
  /// other side.
  WriteAccess read_write(Location location, const Stream& stream, Slice blocks = all) {
    return WriteAccess{acquire(location, Intent::read_write, &stream, blocks)};
  }

  /// Begins a read, and blocks until earlier writes and the transfer of stale blocks are complete.
  [[nodiscard]] ReadAccess read(Location location, Slice blocks = all) const {
    return ReadAccess{acquire(location, Intent::read, nullptr, blocks)};
  }
  /// Begins a `write`, and blocks until earlier accesses are complete.
  WriteAccess write(Location location, Slice blocks = all) {
    return WriteAccess{acquire(location, Intent::write, nullptr, blocks)};
  }
  /// Begins a `read_write`, and blocks until earlier accesses and the transfer are complete.
  WriteAccess read_write(Location location, Slice blocks = all) {
    return WriteAccess{acquire(location, Intent::read_write, nullptr, blocks)};
  }

  /// Does an access without a stream that begins and ends within the call, and returns its view. It
  /// is for callers, such as bindings, that cannot hold an access object. The access is never live,
  /// so it makes no other call fail, and nothing protects the view: use it only until the next
  /// access that conflicts with it.
  [[nodiscard]] View access_unheld(Location location, Intent intent, Slice blocks = all);

  /// Returns one block of the host array, without the block axis, for a thread of a parallel loop
  /// over blocks. The view is valid as long as one from `access_unheld`. The call takes no lock if
  /// the block is fresh and no queued work uses it. To read a stale block, it fetches the whole
  /// contiguous range of stale blocks around it in one transfer, and waits.
  [[nodiscard]] View block_view(Intent intent, std::int64_t block);

  /// Returns the host addresses by which OpenACC or OpenMP kernels refer to these blocks of the
  /// mirror. The call allocates both sides but transfers nothing, so also take an access to the
  /// device. Throws `invalid_argument` if the field has no `mapping`.
  [[nodiscard]] View mapped_view(Slice blocks = all);

  /// Queues a transfer to `location` even for blocks that are fresh there. Use it after changing
  /// the other side through an old view. Blocks that the other side has not held since the last
  /// `fill` are only prefetched. Forcing a member loses no values of the other members.
  void force(Location location, const Stream& stream, Slice blocks = all);
  /// Forces the transfer after the work on the default stream, and returns when it is complete.
  void force(Location location, Slice blocks = all);

  /// Discards the values at `location` without a transfer. The other side's values, however old,
  /// become the current ones. Blocks that the other side has not held since the last `fill` get
  /// that fill's value, and are unspecified if there was no fill.
  void discard(Location location, Slice blocks = all);

  /// Queues the transfers that a read would need. Later accesses to those blocks wait for them.
  void prefetch(Location location, const Stream& stream, Slice blocks = all) const;

  /// Sets every element to `value`, converted to the host's type. The fill is deferred: when a side
  /// is next read, it is filled in place, without a transfer. A member is filled during the call
  /// instead, on the device if only that side is fresh, and otherwise on the host.
  template <class T>
  void fill(const T& value) {
    fill(&value, dtype_of<T>);
  }
  /// Fills with `*value`, which is one element of a type that is known only at run time.
  void fill(const void* value, DType dtype);

  /// Downloads the blocks that are fresh only in the mirror, waits for the mirror's work, and frees
  /// the mirror.
  void drop_mirror();

  /// Writes the current values back to a wrapped array, waits for all work, and frees both sides.
  /// If it throws, the field stays open and keeps its data. A closed field refuses accesses, and
  /// closing it again does nothing.
  void close();

  /// Closes the field without writing anything back to a wrapped array.
  void close_discarding();

  /// Frees both sides of a field that owns its memory, and gives it new extents of the same rank.
  /// The elements get the value of the last `fill`, or else are unspecified. With equal extents the
  /// call does nothing. It throws `access_conflict` while an access is live or a member is open. No
  /// other thread may use the field during the call, and its groups and loops must be created
  /// again.
  void resize(const Indices& extents);

  /// Returns whether all these blocks are fresh at `location`, or already being transferred there.
  [[nodiscard]] bool is_fresh(Location location, Slice blocks = all) const;
  /// Returns the field's counters. Does not wait, and works on a closed field too.
  [[nodiscard]] FieldStatistics statistics() const;

  [[nodiscard]] Device device() const;
  /// Returns the element type of one side.
  [[nodiscard]] DType dtype(Location location = on_host) const;
  [[nodiscard]] const Indices& extents() const;
  /// Returns the block axis. A field of rank 0 is a single block, and gives -1.
  [[nodiscard]] int block_axis() const;

 private:
  friend struct detail::FieldInsides;
  Field(Device device, const View& array, const FieldOptions& options);
  NDCOPY_HIDDEN explicit Field(std::shared_ptr<detail::FieldState> state) noexcept;
  [[nodiscard]] detail::Grant acquire(Location location, Intent intent, const Stream* stream,
                                      Slice blocks) const;

  std::shared_ptr<detail::FieldState> state_;
};

/// Transfers the stale blocks of several fields as one batch. The fields have one device, and any
/// shapes and types. The group does not keep them alive. Copies of a `FieldGroup` refer to the same
/// group.
class NDCOPY_API FieldGroup {
 public:
  /// Throws `wrong_device` if the fields' devices differ, and `invalid_argument` if the list is
  /// empty or names a field twice.
  explicit FieldGroup(const std::vector<std::reference_wrapper<const Field>>& fields);

  // There is no move constructor, so that no group is ever left empty.
  FieldGroup(const FieldGroup&) = default;
  FieldGroup& operator=(const FieldGroup&) = default;
  ~FieldGroup() = default;

  /// Prefetches each field, as `Field::prefetch` does. The first time that all the fields move
  /// whole, the group makes a `BatchPlan` and keeps it. It cannot reuse the plan while a field
  /// without the option `pinned` lies in pinned memory, which could be unpinned at any time.
  void prefetch(Location location, const Stream& stream, Slice blocks = all) const;
  /// Does the same transfers, and returns when they are complete.
  void fetch(Location location, Slice blocks = all) const;

 private:
  std::shared_ptr<detail::FieldGroupState> state_;
};

/// Returns the totals over all fields, without waiting. While other threads use fields, the numbers
/// may not be from one instant.
NDCOPY_API FieldTotals field_totals() noexcept;

/// Frees the host memory that closed fields with the option `pooled` have left in their pool, and
/// returns its size in bytes. That pool never keeps more than pooled fields have used at one time.
/// May wait for devices.
NDCOPY_API std::size_t release_field_pool();

}  // namespace ndcopy
