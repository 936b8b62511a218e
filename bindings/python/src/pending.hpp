// Keeps the arrays of async calls alive until their streams have passed the work.
//
// References may not be dropped in a driver's callback, so the events are polled: by every few
// async calls, and by one background thread while any work is pending. The GIL is the only lock on
// the lists of events, so neither an interrupt nor a fork can leave them locked.
#pragma once

#include <cstdint>

#include "events.hpp"
#include "streams.hpp"

namespace core {

/// An event that nothing uses any more, or else an empty one. Recording into it saves the driver
/// from creating another.
nd::Event take_spare_event() noexcept;

/// Holds `event`, which was recorded in `stream`, until it has passed. Runs no Python code.
void add_pending(const Ref<Stream>& stream, const Ref<Event>& event);

/// Follows `add_pending`: makes sure that the event will be polled, and releases arrays of earlier
/// calls if it is time to. `bytes` is the size of the call's arrays, and `uses_host` says whether
/// one is on the host. May run Python code.
void attend_to_pending(const Ref<Stream>& stream, Event& event, std::int64_t bytes, bool uses_host);

}  // namespace core
