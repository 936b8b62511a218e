// Who sends what to whom. Each rank works out its own share from the directory, and both ends of a
// message list its pieces in the same order, so no piece has to be named on the wire.
#pragma once

#include <functional>
#include <vector>

#include "mpi/box.hpp"

namespace ndcopy::mpi::detail {

/// A box of the global array, and where one rank keeps it.
struct Region {
  Box box;
  int view;
  Indices position;  // Of the box's first element in that view.
};

/// A box of one of this rank's views.
struct Piece {
  int view;
  Box box;
  int round = 0;  // Pieces that are written in the same round do not meet.
};

struct Message {
  int peer;
  std::vector<Piece> pieces;
};

/// In the order of the peers, which may include the rank itself. No message is empty.
struct Pattern {
  std::vector<Message> sends;
  std::vector<Message> receives;
};

/// The regions of each rank. None is empty.
struct Regions {
  int ranks;
  std::function<std::vector<Region>(int rank)> held_by;
  std::function<std::vector<Region>(int rank)> wanted_by;
  /// False only for a rank whose regions all miss ours, which are then never listed.
  std::function<bool(int rank)> may_meet;
};

/// Throws `invalid_argument` if `rank` holds an element that is held twice, or wants one that is
/// not held.
Pattern match(const Regions& regions, int rank);

/// Puts each piece into the first round in which it meets no other piece of its view.
void assign_rounds(std::vector<Message>& messages);

}  // namespace ndcopy::mpi::detail
