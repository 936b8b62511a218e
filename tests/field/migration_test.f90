!> The manual's recipes for programs that come from FIELD_API, on the device that the argument
!> names. Each check states what the original call does.
program migration_test
  use, intrinsic :: iso_c_binding, only: c_null_ptr, c_ptr
  use checks
  use ndcopy_fields
  implicit none
  integer, parameter :: first(3, 4) = reshape([1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12], [3, 4])
  integer, target, asynchronous :: array(3, 4)
  integer, pointer, asynchronous :: host(:, :) => null(), mirror(:, :) => null()
  type(ndcopy_device) :: device
  type(ndcopy_stream) :: stream
  type(ndcopy_field) :: f
  type(ndcopy_field_counts) :: counts
  type(c_ptr) :: ignored = c_null_ptr

  call open_or_skip(device, argument(1))
  call ndcopy_stream_create(stream, device)
  call forced_transfers_move_blocks_that_count_as_fresh()
  call forced_freshness_moves_nothing()
  call deleting_device_data_discards_it()
  call deleting_a_wrapper_writes_back_unless_told_not_to()
  call a_view_makes_its_block_stale_on_the_device()
  call owners_are_delayed_filled_cloned_and_resized()
  call members_of_a_gang_share_its_mirror()
  call a_shuffle_is_a_compaction_of_all_columns()
  call a_mask_with_levels_collapses_them()
  call a_loop_over_queues_is_a_loop_over_chunks()
  call ndcopy_stream_destroy(stream)

contains

  !> Leaves `first` on both sides, and a pointer to each.
  subroutine wrap_and_upload()
    array = first
    call ndcopy_field_wrap(f, device, array)
    call ndcopy_field_get(f, host, ndcopy_on_host, ndcopy_read)
    call ndcopy_field_get(f, mirror, ndcopy_on_device, ndcopy_read)
  end subroutine

  logical function holds(side, expected)
    integer, intent(in), target :: side(:, :)
    integer, intent(in) :: expected(:, :)
    integer :: seen(size(side, 1), size(side, 2))
    call ndcopy_copy(seen, side)
    holds = all(seen == expected)
  end function

  logical function has_moved(up, down)
    integer, intent(in) :: up, down
    call ndcopy_field_statistics(counts, f)
    has_moved = counts%transfers_to_device == up .and. counts%transfers_to_host == down
  end function

  subroutine forced_transfers_move_blocks_that_count_as_fresh()
    type(ndcopy_access) :: access
    integer :: expected(3, 4)
    call wrap_and_upload()

    ! SYNC_DEVICE_FORCE, after a change that the field has not been told of.
    host = -first
    call ndcopy_field_force(f, ndcopy_on_device, stream, [2, 3])
    call ndcopy_stream_synchronize(stream)
    expected = first
    expected(:, 2:3) = -first(:, 2:3)
    call check(holds(mirror, expected) .and. has_moved(2, 0), "SYNC_DEVICE_FORCE")

    ! SYNC_HOST_FORCE, after a kernel on the queue. It overwrites even a newer host array.
    call ndcopy_field_get(f, host, ndcopy_on_host, ndcopy_read_write)
    call ndcopy_fill_async(mirror(:, 4), 44, stream)
    call ndcopy_field_force(f, ndcopy_on_host, stream, [4, 4])
    call ndcopy_stream_synchronize(stream)
    expected = -first
    expected(:, 4) = 44
    call check(all(array == expected) .and. has_moved(2, 1), "SYNC_HOST_FORCE")

    ! GET_DEVICE_DATA_FORCE, a kernel, and GET_HOST_DATA_FORCE without a queue.
    array = 10*first
    call ndcopy_field_force(f, ndcopy_on_device, stream, [3, 4])
    call ndcopy_field_get(f, mirror, ndcopy_on_device, ndcopy_read_write, stream, [3, 4], access)
    call ndcopy_copy_async(mirror(:, 3), mirror(:, 4), stream)
    call ndcopy_access_release(access)
    call ndcopy_field_force(f, ndcopy_on_host, blocks=[3, 4])
    call ndcopy_field_get(f, host, ndcopy_on_host, ndcopy_read_write, blocks=[3, 4])
    call check(all(host(:, 3) == 10*first(:, 4)) .and. has_moved(3, 2), "GET_*_DATA_FORCE")
    call ndcopy_field_close(f)
  end subroutine

  subroutine forced_freshness_moves_nothing()
    call wrap_and_upload()
    host = 0
    call ndcopy_field_discard(f, ndcopy_on_host)
    call check(has_moved(1, 0), "FORCE_DEVICE_FRESH moves nothing")
    call check(.not. logical(ndcopy_field_is_fresh(f, ndcopy_on_host)), "GET_STATUS")
    call ndcopy_field_get(f, host, ndcopy_on_host, ndcopy_read)
    call check(all(host == first), "FORCE_DEVICE_FRESH makes the mirror's values count")
    call ndcopy_field_get(f, mirror, ndcopy_on_device, ndcopy_write)
    call ndcopy_fill(mirror, 0)
    call ndcopy_field_discard(f, ndcopy_on_device)
    call ndcopy_field_get(f, mirror, ndcopy_on_device, ndcopy_read)
    call check(holds(mirror, first) .and. has_moved(2, 1), "FORCE_HOST_FRESH")
    call ndcopy_field_close(f)

    call ndcopy_field_wrap(f, device, array)
    call ndcopy_field_discard(f, ndcopy_on_host)
    call ndcopy_field_get(f, mirror, ndcopy_on_device, ndcopy_read_write)
    call check(has_moved(0, 0), "INITIALIZED=.FALSE.")
    call ndcopy_field_close(f)
  end subroutine

  subroutine deleting_device_data_discards_it()
    call wrap_and_upload()
    call ndcopy_field_get(f, mirror, ndcopy_on_device, ndcopy_read_write)
    call ndcopy_fill(mirror, 0)
    call ndcopy_field_discard(f, ndcopy_on_device)
    call ndcopy_field_drop_mirror(f)
    call check(has_moved(1, 0), "DELETE_DEVICE_DATA moves nothing")
    call check(counts%device_bytes == 0, "DELETE_DEVICE_DATA frees the mirror")
    call ndcopy_field_close(f)
    call check(all(array == first), "DELETE_DEVICE_DATA leaves the host's values")
  end subroutine

  subroutine deleting_a_wrapper_writes_back_unless_told_not_to()
    integer :: sync_on_final
    do sync_on_final = 0, 1
      call wrap_and_upload()
      call ndcopy_field_get(f, mirror, ndcopy_on_device, ndcopy_write)
      call ndcopy_copy(mirror, -first)
      if (sync_on_final == 0) call ndcopy_field_close_discarding(f)
      if (sync_on_final == 1) call ndcopy_field_close(f)
      call check(all(array == merge(-first, first, sync_on_final == 1)), "FIELD_DELETE")
    end do
  end subroutine

  subroutine a_view_makes_its_block_stale_on_the_device()
    integer, pointer :: view(:)
    integer :: expected(3, 4)
    nullify (view)
    call wrap_and_upload()
    call ndcopy_field_block_view(f, view, ndcopy_read_write, 2)
    view = view + 100
    call ndcopy_field_get(f, ignored, ndcopy_on_device, ndcopy_read)
    expected = first
    expected(:, 2) = first(:, 2) + 100
    call check(holds(mirror, expected), "GET_VIEW, and then SYNC_DEVICE_RDONLY")
    call ndcopy_field_close(f)
  end subroutine

  subroutine owners_are_delayed_filled_cloned_and_resized()
    type(ndcopy_field) :: clone
    type(ndcopy_field_total_counts) :: sums
    integer, pointer :: view(:)
    integer :: thread, lower(2), upper(2)
    nullify (view)
    call ndcopy_field_create(f, device, 0, [2, 4], lbounds=[0, 1], &
                             options=ndcopy_field_options(pinned=.true.))
    call ndcopy_field_fill(f, 7)
    call ndcopy_field_statistics(counts, f)
    call check(counts%host_bytes == 0 .and. counts%device_bytes == 0, "DELAYED")
    call ndcopy_field_get(f, ignored, ndcopy_on_device, ndcopy_read, blocks=[1, 0])
    call check(has_moved(0, 0) .and. counts%device_bytes == 48, "CREATE_DEVICE_DATA")
    do thread = 0, 3
      call ndcopy_field_block_view(f, view, ndcopy_read_write, thread + 1)
      view = view + first(:, thread + 1)
    end do
    call ndcopy_field_clone(clone, f, ndcopy_on_device)
    call ndcopy_field_totals(sums)
    call check(sums%fields == 2 .and. sums%host_bytes == 48 .and. sums%device_bytes == 96, &
               "FIELD_STATISTICS")
    call ndcopy_field_get(clone, host, ndcopy_on_host, ndcopy_read)
    call check(all(host == first + 7) .and. lbound(host, 1) == 0, "FIELD_CLONE_ON_DEVICE")
    call ndcopy_field_close(clone)

    call ndcopy_field_resize(f, [5, 2], lbounds=[2, 1])
    call ndcopy_field_bounds(f, lower, upper)
    call check(all(lower == [2, 1]) .and. all(upper == [5, 2]), "GET_DIMS")
    call ndcopy_field_get(f, host, ndcopy_on_host, ndcopy_read)
    call check(all(host == 7) .and. size(host) == 8, "FIELD_RESIZE keeps INIT_VALUE")
    call ndcopy_field_close(f)
  end subroutine

  subroutine members_of_a_gang_share_its_mirror()
    type(ndcopy_field) :: child, pair
    integer, pointer :: member(:)
    nullify (member)
    call wrap_and_upload()
    call ndcopy_field_member(child, f, dim=1, index=1)
    call ndcopy_field_member_range(pair, f, dim=1, first=2, last=3, lbounds=[1, 1])
    call ndcopy_field_get(child, member, ndcopy_on_device, ndcopy_read_write)
    call ndcopy_fill(member, 0)
    call ndcopy_field_get(pair, host, ndcopy_on_host, ndcopy_read)
    call check(all(array(1, :) == 0) .and. has_moved(1, 1), "FIELD_GANG")
    call check(all(host(1:2, :) == first(2:3, :)), "FIELD_STACK")
    call ndcopy_field_close(child)
    call ndcopy_field_close(pair)
    call ndcopy_field_close(f)
  end subroutine

  !> Ten of the twelve columns are real, and pass through blocks of four.
  subroutine a_shuffle_is_a_compaction_of_all_columns()
    type(ndcopy_field) :: everywhere, dense
    type(ndcopy_compaction) :: shuffle
    integer :: k
    call wrap_and_upload()
    call ndcopy_field_create(everywhere, device, .true., [3, 4])
    call ndcopy_field_fill(everywhere, .true.)
    call ndcopy_compaction_create(shuffle, everywhere, columns_per_block=4, columns=10)
    call ndcopy_compaction_make_dense(dense, shuffle, f)
    call ndcopy_compaction_gather(shuffle, [dense], [f], ndcopy_on_device)
    call ndcopy_field_get(dense, mirror, ndcopy_on_device, ndcopy_read_write)
    call check(holds(mirror, reshape([(min(k, 10), k=1, 12)], [4, 3])), "GATHER_DEVICE_DATA_RDWR")
    call ndcopy_fill(mirror, 0)
    call ndcopy_compaction_scatter(shuffle, [f], [dense], ndcopy_on_device)
    call ndcopy_compaction_destroy(shuffle)
    call ndcopy_field_close(dense)
    call ndcopy_field_close(everywhere)
    call ndcopy_field_close(f)
    call check(all(array == merge(0, first, first <= 10)), "SCATTER")
  end subroutine

  subroutine a_mask_with_levels_collapses_them()
    integer, target, asynchronous :: values(3, 0:1, 2)
    logical, target, asynchronous :: chosen(3, 0:1, 2)
    type(ndcopy_field) :: mask, dense
    type(ndcopy_compaction) :: points
    values = reshape(first, shape(values))
    chosen = mod(values, 2) == 0
    call ndcopy_field_wrap(f, device, values, lbound(values), permute=[2, 1, 3])
    call ndcopy_field_wrap(mask, device, chosen)
    call ndcopy_compaction_create(points, mask, columns_per_block=2)
    call ndcopy_compaction_make_dense(dense, points, f)
    call ndcopy_compaction_gather(points, [dense], [f], ndcopy_on_device)
    call ndcopy_field_get(dense, mirror, ndcopy_on_device, ndcopy_read)
    call check(holds(mirror, reshape(pack(values, chosen), [2, 3])), "FIELD_GATHSCAT_COLLAPSE2")
    call ndcopy_compaction_destroy(points)
    call ndcopy_field_close(dense)
    call ndcopy_field_close(mask)
    call ndcopy_field_close(f)
  end subroutine

  subroutine a_loop_over_queues_is_a_loop_over_chunks()
    type(ndcopy_chunk_loop) :: loop
    array = first
    call ndcopy_field_wrap(f, device, array)
    call ndcopy_chunk_loop_create(loop, [f], [ndcopy_read_write], blocks=1, slots=2)
    call ndcopy_chunk_loop_run(loop, flip)
    call ndcopy_chunk_loop_destroy(loop)
    call check(all(array == first(3:1:-1, :)) .and. has_moved(4, 4), "a loop over queues")
    call check(counts%device_bytes == 0, "the device never holds the whole field")
    call ndcopy_field_close(f)
  end subroutine

  subroutine flip(chunk)
    type(ndcopy_chunk), intent(in) :: chunk
    call ndcopy_chunk_get(chunk, f, mirror)
    call ndcopy_copy_async(mirror, mirror(3:1:-1, :), chunk%stream)
  end subroutine

end program
