// Three notes pass for each shipment: the receiver says where it is, the sender offers a segment,
// and the receiver says whether it could open that.
#include "mpi/transport.hpp"

#include <algorithm>

#include "ndcopy/copy.hpp"

namespace ndcopy::mpi::detail {
namespace {

/// Ranks send it to each other as bytes. Each end adds what it knows, and passes it back.
struct Note {
  std::int32_t node = 0;
  std::int16_t meets_gpu = 0;
  std::int16_t shares = 0;
  Ticket ticket;
};

static_assert(std::has_unique_object_representations_v<Note>);

/// One direction's shipments, with a note for each.
struct Desk {
  std::vector<Shipment>& shipments;
  std::vector<Note> notes;
};

void pass_notes(Communicator& comm, const Desk& from, Desk& to) {
  for (std::size_t i = 0; i < to.notes.size(); ++i)
    comm.receive(to.shipments[i].peer, Tag::note, &to.notes[i], sizeof(Note));
  for (std::size_t i = 0; i < from.notes.size(); ++i)
    comm.send(from.shipments[i].peer, Tag::note, &from.notes[i], sizeof(Note));
  comm.wait();
}

template <class Visit>
void for_each_note(Desk& desk, const Visit& visit) {
  for (std::size_t i = 0; i < desk.notes.size(); ++i) visit(desk.shipments[i], desk.notes[i]);
}

bool has_gpu_parcel(const Shipment& shipment) {
  return std::ranges::any_of(
      shipment.parcels, [](const Parcel& parcel) { return !device_of(parcel.view).is_host(); });
}

}  // namespace

void agree_on_transport(Communicator& comm, Manifest& manifest, bool may_share) {
  const int node = comm.node();
  Desk out{manifest.sends, {}};
  Desk in{manifest.receives, {}};
  comm.together([&] {
    out.notes.resize(out.shipments.size());
    for (const Shipment& shipment : in.shipments)
      in.notes.push_back({node, has_gpu_parcel(shipment), may_share, {}});
  });
  pass_notes(comm, in, out);

  comm.together([&] {
    for_each_note(out, [&](Shipment& shipment, Note& note) {
      note.meets_gpu = shipment.meets_gpu = note.meets_gpu != 0 || has_gpu_parcel(shipment);
      if (!may_share || note.shares == 0 || note.node != node || shipment.meets_gpu ||
          shipment.peer == manifest.rank || shipment.bytes() > max_buffer_bytes / 2) {
        return;
      }
      shipment.segment = Segment::create(2 * shipment.bytes());
      if (shipment.segment) note.ticket = shipment.segment->ticket();
    });
  });
  pass_notes(comm, out, in);

  comm.together([&] {
    for_each_note(in, [](Shipment& shipment, Note& note) {
      shipment.meets_gpu = note.meets_gpu != 0;
      if (note.ticket.process != 0)
        shipment.segment = Segment::open(note.ticket, 2 * shipment.bytes());
      note.shares = shipment.segment != nullptr;
    });
  });
  pass_notes(comm, in, out);

  for_each_note(out, [](Shipment& shipment, const Note& note) {
    if (note.shares == 0) shipment.segment.reset();
    if (shipment.segment) shipment.segment->close();
  });
}

}  // namespace ndcopy::mpi::detail
