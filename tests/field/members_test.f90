!> Members, logical fields, views of blocks, resizing and compaction from Fortran, on the device
!> that the argument names.
program members_test
  use checks
  use ndcopy_fields
  implicit none
  type(ndcopy_device) :: device
  type(ndcopy_field) :: looped
  character(len=300) :: message
  integer :: stat

  call open_or_skip(device, argument(1))
  call members_keep_the_bounds_and_the_order_of_their_parent()
  call default_logicals_have_pointers()
  call copies_of_a_resized_field_are_refused()
  call a_logical_mask_selects_columns()

contains

  subroutine expect(code, words)
    integer, intent(in) :: code
    character(len=*), intent(in) :: words
    call check(stat == code .and. index(message, words) > 0, words//", not "//trim(message))
  end subroutine

  subroutine members_keep_the_bounds_and_the_order_of_their_parent()
    integer, target, asynchronous :: packed(0:2, -1:2, 5:8, 3)
    integer :: expected(0:2, -1:2, 5:8, 3), k
    real :: seen(-1:2, 0:2, 3)
    type(ndcopy_field) :: parent, one, two, refused
    integer, pointer :: host(:, :, :), block(:, :), blocks(:, :, :)
    real, pointer :: mirror(:, :, :)
    nullify (host, block, blocks, mirror)
    packed = reshape([(k, k=1, size(packed))], shape(packed))
    expected = packed
    call ndcopy_field_wrap(parent, device, packed, lbound(packed), 0.0, permute=[3, 2, 1, 4])
    call ndcopy_field_member(one, parent, 3, 6)
    call ndcopy_field_member_range(two, parent, 3, 7, 8)

    call ndcopy_field_get(one, mirror, ndcopy_on_device, ndcopy_read_write)
    call check(all(lbound(mirror) == [-1, 0, 1]) .and. all(ubound(mirror) == [2, 2, 3]), "mirror")
    call ndcopy_copy(seen, mirror)
    call check(all(nint(seen(:, :, 2)) == transpose(packed(:, :, 6, 2))), "the member's mirror")
    call ndcopy_fill(mirror(1, :, :), -1)
    expected(:, 1, 6, :) = -1
    call ndcopy_field_block_view(two, blocks, ndcopy_read_write, 3)
    call check(all(lbound(blocks) == [0, -1, 7]), "a range keeps its indices")
    blocks(2, 2, 8) = -2
    expected(2, 2, 8, 3) = -2
    call ndcopy_field_block_view(one, block, ndcopy_read, 2)
    call check(associated(block, packed(:, :, 6, 2)), "a view of a block")
    call ndcopy_field_get(one, host, ndcopy_on_host, ndcopy_read)
    call check(all(host == expected(:, :, 6, :)), "a member on the host")

    call ndcopy_field_member(refused, parent, 4, 1, stat=stat, errmsg=message)
    call expect(ndcopy_out_of_bounds, "other than the last")
    call ndcopy_field_member_range(refused, parent, 3, 4, 6, stat=stat, errmsg=message)
    call expect(ndcopy_out_of_bounds, "indices 4 to 6 are not all within dimension 3, 5 to 8")
    call ndcopy_field_block_view(one, host, ndcopy_write, 1, stat, message)
    call expect(ndcopy_shape_mismatch, "rank 3 and a block 2")
    call ndcopy_field_block_view(one, block, ndcopy_write, 0, stat, message)
    call expect(ndcopy_out_of_bounds, "1 to 3")
    call ndcopy_field_get_mapped(one, host, ndcopy_write, stat=stat, errmsg=message)
    call expect(ndcopy_invalid_argument, "not mapped")
    call ndcopy_field_close(parent)
    call ndcopy_field_block_view(one, block, ndcopy_read, 2, stat, message)
    call expect(ndcopy_invalid_argument, "parent has been closed")
    call ndcopy_field_close(one)
    call ndcopy_field_close(two)
    call check(all(packed == expected), "the packed array")
  end subroutine

  subroutine default_logicals_have_pointers()
    logical, target, asynchronous :: flags(7, 4)
    logical :: expected(7, 4), seen(3, 4)
    logical, pointer :: side(:, :), block(:)
    integer, pointer :: numbers(:, :)
    type(ndcopy_chunk_loop) :: loop
    integer :: k
    nullify (side, block, numbers)
    flags = reshape([(mod(k*k, 5) == 1, k=1, 28)], shape(flags))
    expected = flags
    call ndcopy_field_wrap(looped, device, flags(6:2:-2, :), lbounds=[0, 2])
    call ndcopy_field_get(looped, side, ndcopy_on_device, ndcopy_read_write)
    call ndcopy_copy(seen, side)
    call check(all(seen .eqv. flags(6:2:-2, :)) .and. all(lbound(side) == [0, 2]), "the mirror")
    call ndcopy_fill(side(1, :), .true.)
    expected(4, :) = .true.
    call ndcopy_field_block_view(looped, block, ndcopy_read_write, 3)
    block(0) = .not. block(0)
    expected(6, 2) = .not. expected(6, 2)
    call ndcopy_field_get(looped, side, ndcopy_on_host, ndcopy_read, blocks=[3, 4])
    call check(all(side .eqv. expected(6:2:-2, 2:3)) .and. lbound(side, 2) == 3, "a host section")

    call ndcopy_field_get(looped, numbers, ndcopy_on_host, ndcopy_read, stat=stat, errmsg=message)
    call expect(ndcopy_invalid_argument, "type or kind")
    call ndcopy_field_block_view(looped, block, ndcopy_read, 9, stat, message)
    call expect(ndcopy_out_of_bounds, "2 to 5")
    call check(associated(block, flags(6:2:-2, 2)), "a failure leaves the pointer")
    call ndcopy_chunk_loop_create(loop, [looped], [ndcopy_read_write], blocks=3)
    call ndcopy_chunk_loop_run(loop, clear_last)
    expected(2, :) = .false.
    call ndcopy_chunk_loop_destroy(loop)
    call ndcopy_field_close(looped)
    call check(all(flags .eqv. expected), "the logical array")
  end subroutine

  subroutine clear_last(chunk)
    type(ndcopy_chunk), intent(in) :: chunk
    logical, pointer :: part(:, :)
    nullify (part)
    call ndcopy_chunk_get(chunk, looped, part)
    call ndcopy_fill_async(part(2, :), .false., chunk%stream)
  end subroutine

  subroutine copies_of_a_resized_field_are_refused()
    type(ndcopy_field) :: field, copy
    type(ndcopy_access) :: access
    integer, pointer :: values(:, :)
    integer :: upper(3)
    nullify (values)
    call ndcopy_field_create(field, device, 0, [2, 3])
    copy = field
    call ndcopy_field_get(field, values, ndcopy_on_host, ndcopy_write, access=access)
    values = reshape([1, 2, 3, 4, 5, 6], [2, 3])
    call ndcopy_field_resize(field, [4, 4], stat=stat, errmsg=message)
    call expect(ndcopy_access_conflict, "cannot resize")
    call ndcopy_access_release(access)
    call ndcopy_field_resize(field, [4], stat=stat, errmsg=message)
    call expect(ndcopy_shape_mismatch, "keep its rank")
    call ndcopy_field_bounds(field, ubounds=upper, stat=stat, errmsg=message)
    call expect(ndcopy_shape_mismatch, "3 entries for rank 2")
    call ndcopy_field_resize(field, [2, 3])
    call check(logical(ndcopy_field_is_fresh(copy, ndcopy_on_host, [2, 3])), "equal bounds")

    call ndcopy_field_resize(field, [1, 2], lbounds=[0, 0])
    call ndcopy_field_get(field, values, ndcopy_on_host, ndcopy_read)
    call check(values(0, 0) == 1 .and. values(1, 2) == 6, "other bounds of the same shape")
    call ndcopy_field_get(copy, values, ndcopy_on_host, ndcopy_read, stat=stat, errmsg=message)
    call expect(ndcopy_invalid_argument, "a copy of it")
    call ndcopy_field_close(field)
  end subroutine

  subroutine a_logical_mask_selects_columns()
    real, target, asynchronous :: values(5, 0:2, 11:14)
    logical, target, asynchronous :: chosen(5, 11:14)
    real :: expected(5, 0:2, 11:14)
    real, allocatable :: listed(:)
    real, pointer :: packed(:, :, :)
    type(ndcopy_field) :: full, mask, dense
    type(ndcopy_compaction) :: compaction, copy
    type(ndcopy_stream) :: stream
    integer :: k
    nullify (packed)
    values = reshape([(real(k), k=1, size(values))], shape(values))
    chosen = reshape([(mod(k, 3) /= 1, k=1, 20)], shape(chosen))
    call ndcopy_field_wrap(full, device, values, lbound(values))
    call ndcopy_field_wrap(mask, device, chosen, lbound(chosen))
    call ndcopy_compaction_create(compaction, mask, columns_per_block=3, blocks=[12, 14])
    call ndcopy_field_close(mask)
    chosen(:, 11) = .false.
    call check(ndcopy_compaction_count(compaction) == count(chosen), "the count")
    call check(ndcopy_compaction_blocks(compaction) == 4, "the dense blocks")

    call ndcopy_stream_create(stream, device)
    call ndcopy_compaction_make_dense(dense, compaction, full)
    call ndcopy_compaction_gather_async(compaction, [dense], [full], ndcopy_on_device, stream)
    call ndcopy_field_get(dense, packed, ndcopy_on_host, ndcopy_read_write)
    call check(all(lbound(packed) == [1, 0, 1]) .and. all(ubound(packed) == [3, 2, 4]), "bounds")
    do k = 0, 2
      allocate (listed, source=pack(packed(:, k, :), .true.))
      call check(all(listed(:count(chosen)) == pack(values(:, k, :), chosen)), "gathered columns")
      deallocate (listed)
      expected(:, k, :) = merge(-values(:, k, :), values(:, k, :), chosen)
    end do
    packed = -packed
    call ndcopy_compaction_scatter(compaction, [full], [dense, dense], ndcopy_on_host, stat=stat, &
                                   errmsg=message)
    call expect(ndcopy_invalid_argument, "in pairs")
    call ndcopy_compaction_scatter(compaction, [dense], [full], ndcopy_on_host, stat=stat, &
                                   errmsg=message)
    call expect(ndcopy_shape_mismatch, "give a mask of the field's shape")
    call ndcopy_compaction_scatter_async(compaction, [full], [dense], ndcopy_on_device, stream)
    copy = compaction
    call ndcopy_compaction_destroy(compaction)
    call ndcopy_compaction_gather(copy, [dense], [full], ndcopy_on_host, stat=stat, errmsg=message)
    call expect(ndcopy_invalid_argument, "a copy of it")
    call ndcopy_field_close(dense)
    call ndcopy_field_close(full)
    call ndcopy_stream_destroy(stream)
    call check(all(values == expected), "scattered columns")
  end subroutine

end program
