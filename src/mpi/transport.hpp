// The two ends of each shipment agree on how it travels.
#pragma once

#include "mpi/communicator.hpp"
#include "mpi/shipment.hpp"

namespace ndcopy::mpi::detail {

/// Collective. Sets `meets_gpu` of each shipment, and gives it a segment if it joins the host
/// memory of two ranks of one node, both of which may share memory and can.
void agree_on_transport(Communicator& comm, Manifest& manifest, bool may_share);

}  // namespace ndcopy::mpi::detail
