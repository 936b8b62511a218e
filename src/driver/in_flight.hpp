// Tracks the work that a device has been given and may not have finished.
//
// A call that queues work on a resource, such as a scratch block, holds an `InFlight::Use`. When
// the use ends, it leaves an entry with an event behind that work, or with a tie to the graph that
// captured the work. An entry is retired once its event has passed or its graph is gone, and a
// resource without entries is idle. An entry may instead report to a stream: retiring it then posts
// what went wrong to that stream's `DeferredErrors`.
//
// No thread watches the entries. Whoever wants a resource retires that resource's entries, and
// whoever has waited for a stream retires the entries that report to it.
#pragma once

#include <atomic>
#include <list>
#include <memory>
#include <mutex>
#include <optional>

#include "driver/context.hpp"
#include "driver/deferred_errors.hpp"

namespace ndcopy::detail {

/// Memory in which queued work notes an error of its own, such as an index that is out of range.
class ErrorRecord {
 public:
  /// Posts the error that the record holds, if any, and clears it.
  virtual void post_to(const ErrorSink& sink) noexcept = 0;
  /// Called when no work can write to the record any more.
  virtual void release() noexcept = 0;

 protected:
  ~ErrorRecord() = default;
};

/// An event behind all the work that a device has been given, in any stream.
class WholeDeviceEvent {
 public:
  explicit WholeDeviceEvent(const Context& context);

  /// Asks the driver only until the answer is yes.
  [[nodiscard]] bool passed() { return has_passed_ || (has_passed_ = event_.passed()); }

 private:
  GpuEvent event_;
  bool has_passed_ = false;  // The lock of the device's `InFlight` guards this.
};

/// Says whether a question about a resource may query events.
enum class Polling : bool { off, on };

/// The work in flight on one device. Its lock is held while events are queried, so the dispatcher
/// and the threads of host streams must not call it.
class InFlight {
  struct Entry {
    [[nodiscard]] bool is_of(const StreamInfo& other) const;

    StreamInfo stream{};
    std::optional<GpuEvent> end;  // An entry that has only served graphs has no event.
    /// A use by the whole device ends at this event instead, which several resources may share.
    std::shared_ptr<WholeDeviceEvent> device_end;
    std::atomic<bool> graph_is_alive{false};
    ErrorSink sink;
    /// An entry with a record takes a number after its work is queued and before its event is
    /// recorded. Once that has passed, so has the work of the stream's entries with smaller ones.
    std::uint64_t ticket = 0;
    ErrorRecord* record = nullptr;  // With a sink but no record, the driver's failure is reported.
  };
  using Entries = std::list<Entry>;

 public:
  /// The part of a resource that holds its uses. It may be destroyed only while it is idle.
  class Resource {
    friend InFlight;

    Entries entries_;
    int open_uses_ = 0;  // A use whose end could not be marked stays open for good.
  };

  /// Covers the work that is put into one stream while this object lives. The constructors reserve
  /// all that is needed and may throw. The destructor marks the end of the work in the stream.
  class Use {
   public:
    /// Keeps `resource` busy. An entry that it has for the same stream is used again.
    Use(InFlight& list, Resource& resource, StreamHandle stream, const StreamInfo& info);
    /// Posts to `sink` what the work writes to `record`, and then releases the record.
    Use(InFlight& list, ErrorRecord& record, ErrorSink sink, StreamHandle stream,
        const StreamInfo& info);
    Use(const Use&) = delete;
    Use& operator=(const Use&) = delete;
    ~Use();

    /// Says that the stream has passed the work, so that no event is needed.
    void mark_finished() { finished_ = true; }

   private:
    InFlight& list_;
    Resource* resource_ = nullptr;
    StreamHandle stream_;
    Entries own_;  // The entry is in no shared list while its event may be recorded.
    bool finished_ = false;
  };

  explicit InFlight(Context context) : context_(context) {}

  [[nodiscard]] const Context& context() const { return context_; }

  /// Retires the resource's entries that have passed, and returns whether it has no use left.
  bool is_idle(Resource& resource) { return is_free_for(resource, nullptr, Polling::on); }
  /// Does the same, but overlooks the uses in `stream`, if that is not null.
  bool is_free_for(Resource& resource, const StreamInfo* stream, Polling polling);
  /// Returns whether waiting will make the resource idle. It will not while a graph has a use.
  bool will_pass(const Resource& resource);
  /// Keeps `resource` busy until the event has passed.
  void add_whole_device_use(Resource& resource, std::shared_ptr<WholeDeviceEvent> end);
  /// Returns whether the resource has uses, and all of them are in this stream, so that later work
  /// in the stream may take it over at once. Does not call the driver.
  bool is_used_only_by(const Resource& resource, const StreamInfo& stream);

  /// Arranges for `sink` to get the failure, if any, that a wait for the work queued so far in
  /// `stream` would throw. This is for a stream that the caller does not wait for.
  void forward_failure(StreamHandle stream, ErrorSink sink);
  /// Retires the passed entries that report to the list of `waited`, up to its epoch. The records
  /// of live graphs are read too, as a graph may have run at any time.
  void retire_reporting_to(const ErrorSink& waited, IndexReport indices) noexcept;

  /// Destroys the events that are kept for later uses.
  void release_spare_events();

 private:
  /// Moves a spare or new entry into `own`, with an event or with a tie to the capturing graph.
  void reserve(Entries& own, StreamHandle stream, const StreamInfo& info);
  /// Prepares for one more entry that reports to `sink`.
  void expect_report(const ErrorSink& sink);
  static bool has_passed(const Entry& entry);
  /// An entry that is known to have passed.
  struct Passed {
    std::uint64_t stream_id = 0;
    std::uint64_t ticket = 0;
  };
  /// Retires an entry of `reporting_` if it has passed, and returns whether it did. Try the newest
  /// first: each that is found to have passed updates `known`, which spares older ones the query.
  bool try_retire(Entries::iterator entry, Passed& known) noexcept;

  Context context_;
  std::mutex mutex_;   // This also guards the members of every `Resource`.
  Entries reporting_;  // The other entries are linked to their resource, which finds them there.
  Entries spare_;
  std::size_t additions_ = 0;  // To `reporting_`.
  std::atomic<std::uint64_t> tickets_{0};
};

/// Ends every wait, once the stream has passed `waited`: retires the entries that report to the
/// stream, on any device, and takes its first error. Returns null if there is none, or no list.
std::exception_ptr take_first_error(const ErrorSink& waited,
                                    IndexReport indices = IndexReport::take) noexcept;

/// Throws what `take_first_error` would return.
inline void raise_first_error(const ErrorSink& waited) {
  if (const std::exception_ptr error = take_first_error(waited)) std::rethrow_exception(error);
}

}  // namespace ndcopy::detail
