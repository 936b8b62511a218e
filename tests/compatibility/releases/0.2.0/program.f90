! A Fortran program for what is new in release 0.2.0. It must keep working, so never change it. Its
! calls name their arguments, because the names are part of the interface.
! Usage: program DEVICE...
module release_checks
  use, intrinsic :: iso_c_binding
  use ndcopy_fields
  implicit none
  type(ndcopy_device) :: device
  type(ndcopy_stream) :: stream
contains
  subroutine check(holds, what)
    logical, intent(in) :: holds
    character(len=*), intent(in) :: what
    if (.not. holds) error stop "failed: "//what
  end subroutine

  subroutine plans_events_and_pins(there)
    integer, pointer, asynchronous, intent(in) :: there(:, :)
    integer, target, asynchronous :: matrix(2, 3), back(3, 2)
    type(ndcopy_plan) :: plan
    type(ndcopy_stream) :: follower
    type(ndcopy_event) :: start, queued, landed
    type(ndcopy_pin) :: pin
    character(len=1000) :: text
    real(c_double) :: seconds
    integer :: i

    matrix = reshape([(i, i=1, 6)], [2, 3])
    call ndcopy_pin_create(pin=pin, device=device, array=back)
    call check(logical(ndcopy_is_pinned(device=device, array=back)) .or. &
               ndcopy_device_is_host(device), "a pin")
    call ndcopy_plan_create(plan=plan, dst=there, src=matrix, permute=[2, 1], &
                            options=ndcopy_options(beta=1))
    call ndcopy_plan_explain(text=text, plan=plan)
    call ndcopy_fill(there, 100)
    call ndcopy_stream_record(event=start, stream=stream, timing=.true.)
    call ndcopy_plan_run(plan=plan, dst=there, src=matrix, stream=stream)
    call ndcopy_plan_run_async(plan=plan, dst=there, src=matrix, stream=stream)
    call ndcopy_stream_record(queued, stream)
    call ndcopy_stream_create(follower, device)
    call ndcopy_stream_wait(stream=follower, event=queued)
    call ndcopy_copy_async(back, there, follower)
    call ndcopy_stream_record(landed, follower, .true.)
    call ndcopy_event_wait(event=landed)
    call check(all([back] == [102, 106, 110, 104, 108, 112]) .and. text /= "", "a plan")
    call ndcopy_event_seconds_since(seconds=seconds, event=landed, earlier=start)
    call check(logical(ndcopy_event_ready(event=landed)) .and. seconds >= 0, "events")
    call ndcopy_event_destroy(event=start)
    call ndcopy_event_destroy(queued)
    call ndcopy_event_destroy(landed)
    call ndcopy_stream_destroy(follower)
    call ndcopy_plan_destroy(plan=plan)
    call ndcopy_pin_destroy(pin=pin)
    call check(.not. logical(ndcopy_is_pinned(device, back)), "the end of a pin")
  end subroutine

  subroutine batches_and_indices(there)
    integer, pointer, asynchronous, intent(in) :: there(:, :)
    integer, target, asynchronous :: low(1, 3), high(3), picked(2, 2), ends(2), middle(1), first(1)
    integer(c_int64_t), pointer :: places(:)
    integer(c_int64_t) :: count
    type(ndcopy_batch) :: batch
    type(ndcopy_batch_plan) :: plan
    type(ndcopy_buffer) :: buffer
    type(ndcopy_options) :: add
    character(len=1000) :: text

    add = ndcopy_options(beta=1)
    low(1, :) = [1, 2, 3]
    high = [10, 20, 30]
    call ndcopy_batch_create(batch=batch)
    call ndcopy_batch_add(batch=batch, dst=there(:, 1:1), src=low, permute=[2, 1])
    call ndcopy_batch_add(batch, there(:, 2), high)
    call ndcopy_copy_batch(batch=batch, stream=stream, options=ndcopy_options(alpha=2))
    call ndcopy_copy_batch_async(batch=batch, stream=stream, options=add)
    call ndcopy_batch_plan_create(plan=plan, batch=batch, options=add)
    call ndcopy_batch_plan_explain(text=text, plan=plan)
    call check(ndcopy_batch_size(batch=batch) == 2 .and. text /= "", "a batch")
    call ndcopy_batch_destroy(batch=batch)
    call ndcopy_batch_plan_run_async(plan=plan, stream=stream)
    call ndcopy_batch_plan_run(plan=plan, stream=stream)
    call ndcopy_batch_plan_destroy(plan=plan)

    ends = [3, 1]
    middle = 2
    first = 1
    call ndcopy_gather(dst=picked, src=there, indices=ends, dim=1, stream=stream)
    call check(all([picked] == [15, 5, 150, 50]), "the batches and a gather")
    call ndcopy_scatter(dst=there, src=picked, indices=[2, 2], dim=1, options=add)
    call ndcopy_copy_indexed(dst=picked, src=there, dst_indices=first, src_indices=middle, dim=1)
    call check(all([picked] == [30, 5, 300, 50]), "a scatter and a copy by indices")
    call ndcopy_scatter_async(dst=there, src=picked, indices=ends, dim=1, stream=stream, &
                              options=add)
    call ndcopy_copy_indexed_async(dst=there, src=there, dst_indices=middle, src_indices=first, &
                                   dim=2, stream=stream, options=add)
    call ndcopy_gather_async(dst=picked, src=there, indices=ends, dim=1, stream=stream)
    call ndcopy_stream_synchronize(stream)
    call check(all([picked] == [45, 10, 495, 110]), "queued copies by indices")

    call ndcopy_indices_of(buffer, count=count, mask=[.false., .true., .false., .true.])
    call c_f_pointer(ndcopy_buffer_data(buffer), places, [count])
    call check(count == 2 .and. all(places == [2, 4]), "the indices of a mask")
    call ndcopy_buffer_destroy(buffer)
  end subroutine

  subroutine members_and_blocks()
    integer, target, asynchronous :: array(3, 0:1)
    integer, pointer, asynchronous :: line(:), plane(:, :)
    type(ndcopy_field) :: parent, last, rest, clone
    type(ndcopy_field_total_counts) :: before, now
    integer :: lower(2), upper(2), i

    nullify (line, plane)
    array = reshape([(i, i=1, 6)], [3, 2])
    call ndcopy_field_totals(before)
    call ndcopy_field_wrap(parent, device, array, lbounds=[1, 0], &
                           options=ndcopy_field_options(mapping=ndcopy_mapping_none))
    call ndcopy_field_member(member=last, parent=parent, dim=1, index=3, lbounds=[7])
    call ndcopy_field_member_range(member=rest, parent=parent, dim=1, first=1, last=2, &
                                   lbounds=[0, 0])
    call ndcopy_field_bounds(field=rest, lbounds=lower, ubounds=upper)
    call check(all(lower == [0, 0] .and. upper == [1, 1]), "the bounds of a member")
    call ndcopy_field_get(last, line, ndcopy_on_device, ndcopy_read_write)
    call ndcopy_copy(line(7:8), [30, 60])
    call check(.not. logical(ndcopy_field_is_fresh(field=parent, location=ndcopy_on_host, &
                                                   blocks=[1, 1])), "a stale block")
    call ndcopy_field_block_view(field=parent, array=line, intent=ndcopy_read, block=1)
    call check(all(line == [4, 5, 60]), "a view of a block")
    call ndcopy_field_totals(totals=now)
    call check(now%fields == 1 .and. now%peak_fields >= 1 .and. now%host_bytes == 0 .and. &
               now%peak_host_bytes >= before%peak_host_bytes .and. now%device_bytes >= 24 .and. &
               now%peak_device_bytes >= now%device_bytes, "the totals of memory")
    call check(now%transfers_to_device == before%transfers_to_device + 1 .and. &
               now%transfers_to_host == before%transfers_to_host + 1 .and. &
               now%bytes_to_device == before%bytes_to_device + 24 .and. &
               now%bytes_to_host == before%bytes_to_host + 24, "the totals of transfers")

    ! These writes bypass the field, so only `ndcopy_field_force` takes them to the mirror.
    array(1, :) = [-1, -4]
    call ndcopy_field_force(field=parent, location=ndcopy_on_device, stream=stream, blocks=[1, 1])
    call ndcopy_field_clone(clone=clone, field=parent, location=ndcopy_on_device)
    call ndcopy_field_get(clone, plane, ndcopy_on_host, ndcopy_read)
    call check(all([plane] == [1, 2, 30, -4, 5, 60]), "a forced transfer and a clone")
    call ndcopy_field_get(parent, plane, ndcopy_on_device, ndcopy_write)
    call ndcopy_fill(plane, 9)
    call ndcopy_field_discard(field=parent, location=ndcopy_on_device, blocks=[0, 0])
    call ndcopy_field_block_view(rest, line, ndcopy_read, 0)
    call check(all(line == [-1, 2]), "a discarded block")
    call ndcopy_field_close(last)
    call ndcopy_field_close(rest)
    call ndcopy_field_close_discarding(field=parent)
    call check(all(array(:, 1) == [-4, 5, 60]), "a discarded field")
    call ndcopy_field_resize(field=clone, ubounds=[4, 5], lbounds=[2, 3])
    call ndcopy_field_bounds(clone, lower, upper)
    call check(all(lower == [2, 3] .and. upper == [4, 5]), "new bounds")
    ! A mapping needs a runtime, so this call only has to compile and link.
    if (upper(1) == 0) call ndcopy_field_get_mapped(field=clone, array=plane, intent=ndcopy_read)
    call ndcopy_field_close(clone)
  end subroutine

  subroutine compaction()
    real, target, asynchronous :: array(3, 4)
    real, pointer :: columns(:, :)
    logical, pointer :: flags(:, :), block(:)
    type(ndcopy_field) :: mask, full, dense
    type(ndcopy_compaction) :: chosen
    integer :: i

    nullify (columns, flags, block)
    array = reshape([(i, i=1, 12)], [3, 4])
    call ndcopy_field_wrap(full, device, array)
    call ndcopy_field_create(mask, device, .true., [3, 4])
    call ndcopy_field_get(mask, flags, ndcopy_on_host, ndcopy_write)
    flags = .true.
    flags(2, 2) = .false.
    call ndcopy_field_block_view(mask, block, ndcopy_write, 3)
    block = [.false., .true., .false.]
    call ndcopy_compaction_create(compaction=chosen, mask=mask, columns_per_block=2, columns=11, &
                                  blocks=[2, 4])
    call check(ndcopy_compaction_count(chosen) == 5 .and. ndcopy_compaction_blocks(chosen) == 3 &
               .and. ndcopy_compaction_columns_per_block(chosen) == 2, "the size of a compaction")
    call ndcopy_compaction_make_dense(dense=dense, compaction=chosen, full=full)
    call ndcopy_compaction_gather_async(compaction=chosen, dense=[dense], full=[full], &
                                        location=ndcopy_on_device, stream=stream)
    call ndcopy_field_get(dense, columns, ndcopy_on_host, ndcopy_read_write)
    call check(all([columns] == [4, 6, 8, 10, 11, 11]), "gathered columns")
    columns = -columns
    call ndcopy_compaction_scatter(compaction=chosen, full=[full], dense=[dense], &
                                   location=ndcopy_on_host)
    call ndcopy_compaction_destroy(compaction=chosen)
    call ndcopy_field_close(mask)
    call ndcopy_field_close(dense)
    call ndcopy_field_close(full)
    call check(all([array] == [1, 2, 3, -4, 5, -6, 7, -8, 9, -10, -11, 12]), "scattered columns")
  end subroutine
end module

program release
  use release_checks
  implicit none
  type(ndcopy_device_listing), allocatable :: listings(:)
  type(ndcopy_buffer) :: buffer
  integer, pointer, asynchronous :: there(:, :)
  character(len=100) :: name
  integer :: i

  call check(command_argument_count() > 0, "the arguments")
  call ndcopy_current_device(device=device)
  call check(ndcopy_device_is_host(device=device), "the current device")
  call ndcopy_backends(listings=listings)
  call check(listings(1)%backend == "host" .and. listings(1)%name == "host" .and. &
             listings(1)%description /= "" .and. listings(1)%why_unavailable == "", "the listing")
  do i = 1, command_argument_count()
    call get_command_argument(i, name)
    if (name /= "host") call ndcopy_device_for_rank(device=device, rank_in_node=0, backend=name)
    if (name == "host") call ndcopy_device_open(device, name)
    call check(index(ndcopy_device_name(device), trim(name)) == 1, "the device of a rank")
    call check(ndcopy_device_description(device=device) /= "", "the device's description")
    call ndcopy_stream_create(stream, device)
    call ndcopy_buffer_create(buffer, device, 24_c_size_t)
    call c_f_pointer(ndcopy_buffer_data(buffer), there, [3, 2])
    call plans_events_and_pins(there)
    call batches_and_indices(there)
    call members_and_blocks()
    call compaction()
    call ndcopy_buffer_destroy(buffer)
    call ndcopy_stream_destroy(stream)
  end do
end program
