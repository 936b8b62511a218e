!> Fields through the Fortran module, on the device that the argument names.
program field_test
  use, intrinsic :: iso_c_binding
  use checks
  use ndcopy_fields
  implicit none
  type(ndcopy_device) :: device
  type(ndcopy_stream) :: stream
  type(ndcopy_field) :: input, output
  character(len=300) :: message
  integer :: stat, i

  call open_or_skip(device, argument(1))
  call ndcopy_stream_create(stream, device)
  call pointers_have_the_bounds_of_the_field()
  call components_are_wrapped_in_place()
  call chunks_have_the_bounds_of_their_blocks()
  call a_refusal_loses_nothing()
  call ndcopy_stream_destroy(stream)
  print "(2a)", "Passed on ", ndcopy_device_name(device)

contains

  subroutine refused(code, words)
    integer, intent(in) :: code
    character(len=*), intent(in) :: words
    call check(stat == code .and. index(message, words) > 0, words//", but got: "//trim(message))
    message = ""
  end subroutine

  subroutine pointers_have_the_bounds_of_the_field()
    real(c_double), target, asynchronous :: array(8, 3, 5)
    real(c_double) :: expected(8, 3, 5)
    real(c_double), pointer :: host(:, :, :)
    real(c_float), pointer :: mirror(:, :, :)
    real(c_float) :: seen(3, 4, 2)
    type(ndcopy_field) :: field
    type(ndcopy_access) :: access
    type(ndcopy_field_counts) :: counts
    type(c_ptr) :: address

    nullify (host, mirror)
    array = reshape([(i, i=1, size(array))], shape(array))
    expected = array
    call ndcopy_field_wrap(field, device, array(8:1:-2, :, :), lbounds=[0, -1, 11], &
                           mirror_mold=0.0_c_float, permute=[2, 1, 3])
    call ndcopy_field_get(field, host, ndcopy_on_host, ndcopy_read)
    call check(all(lbound(host) == [0, -1, 11] .and. ubound(host) == [3, 1, 15]), "host bounds")
    call check(associated(host, array(8:1:-2, :, :)), "the section itself")
    call check(host(1, 0, 12) == array(6, 2, 2), "an element by the field's indices")

    call ndcopy_field_prefetch(field, ndcopy_on_device, stream, [12, 13])
    call ndcopy_field_get(field, mirror, ndcopy_on_device, ndcopy_read_write, stream, [12, 13], &
                          access)
    call check(all(lbound(mirror) == [-1, 0, 12] .and. ubound(mirror) == [1, 3, 13]), "bounds")
    call check(is_contiguous(mirror), "a dense mirror")
    call ndcopy_copy(seen, mirror, stream)
    call check(all(seen(:, :, 2) == transpose(array(8:1:-2, :, 3))), "the mirror's order")
    call ndcopy_fill_async(mirror(0, :, 13), -1.5_c_float, stream)
    call ndcopy_access_release(access)
    expected(8:1:-2, 2, 3) = -1.5

    call ndcopy_field_get(field, address, ndcopy_on_device, ndcopy_read, blocks=[12, 13])
    call check(c_associated(address, c_loc(mirror(-1, 0, 12))), "the device's address")
    call ndcopy_field_get(field, host, ndcopy_on_host, ndcopy_read, blocks=[13, 15])
    call check(lbound(host, 3) == 13 .and. all(host(:, 0, 13) == -1.5), "blocks on the host")
    call ndcopy_field_drop_mirror(field)
    call ndcopy_field_statistics(counts, field)
    call check(counts%transfers_to_device == 1 .and. counts%transfers_to_host == 2, "transfers")
    call check(counts%bytes_to_host == 96 .and. counts%seconds_to_host > 0, "bytes and time")
    call ndcopy_field_close(field)
    call check(all(array == expected), "the array after closing")
  end subroutine

  subroutine components_are_wrapped_in_place()
    type :: particle
      integer(c_int32_t) :: id
      complex(c_float_complex) :: z
    end type
    type(particle), target, asynchronous :: particles(4)
    integer(c_int32_t), pointer :: ids(:)
    complex(c_float_complex), pointer :: zs(:)
    type(ndcopy_field) :: fields(2)
    type(ndcopy_field_group) :: group
    type(ndcopy_field_counts) :: counts

    nullify (ids, zs)
    particles = [(particle(i, cmplx(i, -i)), i=1, 4)]
    call ndcopy_field_wrap(fields(1), device, particles%id, lbounds=[0])
    call ndcopy_field_wrap(fields(2), device, particles%z)
    call ndcopy_field_group_create(group, fields)
    call ndcopy_field_group_prefetch(group, ndcopy_on_device, stream, blocks=[0, 1])
    call ndcopy_field_statistics(counts, fields(2))
    call check(counts%bytes_to_device == 16, "the group's blocks")
    call ndcopy_field_group_fetch(group, ndcopy_on_device, [1, 2])
    call ndcopy_field_statistics(counts, fields(2))
    call check(counts%bytes_to_device == 24, "one more block")
    call ndcopy_field_get(fields(1), ids, ndcopy_on_device, ndcopy_write)
    call ndcopy_copy(ids, [40, 30, 20, 10])
    call ndcopy_field_get(fields(2), zs, ndcopy_on_device, ndcopy_read_write)
    call ndcopy_copy(zs, zs(4:1:-1))
    call ndcopy_field_group_fetch(group, ndcopy_on_host)
    call check(all(particles%id == [40, 30, 20, 10]), "a component")
    call check(all(particles%z == [(cmplx(i, -i), i=4, 1, -1)]), "a ragged component")
    call ndcopy_field_get(fields(1), ids, ndcopy_on_host, ndcopy_read)
    call check(ids(2) == 20, "a pointer to a component")
    call ndcopy_field_get(fields(2), zs, ndcopy_on_host, ndcopy_read, stat=stat, errmsg=message)
    call refused(ndcopy_invalid_argument, "no pointer has the strides")
    call ndcopy_field_group_destroy(group)
    do i = 1, 2
      call ndcopy_field_close(fields(i))
    end do
  end subroutine

  subroutine copy_chunk(chunk)
    type(ndcopy_chunk), intent(in) :: chunk
    integer(c_int32_t), pointer :: from(:, :), to(:, :)
    nullify (from, to)
    call ndcopy_chunk_get(chunk, input, from)
    call ndcopy_chunk_get(chunk, output, to)
    call check(all(lbound(to) == [0_c_int64_t, chunk%offset - 2]), "a chunk's lower bounds")
    call check(size(to, 2) == chunk%blocks, "a chunk's size")
    call ndcopy_copy_async(to, from, chunk%stream)
    call ndcopy_fill_async(to(0, :), lbound(to, 2), chunk%stream)
  end subroutine

  subroutine chunks_have_the_bounds_of_their_blocks()
    integer(c_int32_t), pointer :: host(:, :)
    type(ndcopy_chunk_loop) :: loop

    nullify (host)
    call ndcopy_field_create(input, device, 0_c_int32_t, [2, 5])
    call ndcopy_field_create(output, device, 0_c_int32_t, [1, 2], lbounds=[0, -2], &
                             options=ndcopy_field_options(pinned=.true., pooled=.true.))
    call ndcopy_field_fill(input, 9.5)
    call ndcopy_field_get(input, host, ndcopy_on_host, ndcopy_read_write)
    host(2, :) = host(2, :) + [1, 2, 3, 4, 5]
    call ndcopy_chunk_loop_create(loop, [input, output], [ndcopy_read], stat=stat, errmsg=message)
    call refused(ndcopy_invalid_argument, "1 intents for 2 fields")
    call ndcopy_chunk_loop_run(loop, copy_chunk, stat=stat, errmsg=message)
    call refused(ndcopy_invalid_argument, "the loop is not open")
    call ndcopy_chunk_loop_create(loop, [input, output], [ndcopy_read, ndcopy_write], blocks=2)
    call ndcopy_chunk_loop_run_async(loop, copy_chunk, stream)
    call ndcopy_field_get(output, host, ndcopy_on_host, ndcopy_read)
    call check(all(host(0, :) == [-2, -2, 0, 0, 2]), "the kernel's blocks")
    call check(all(host(1, :) == [10, 11, 12, 13, 14]), "the kernel's input")
    call ndcopy_chunk_loop_destroy(loop)
    call ndcopy_field_close(input)
    call ndcopy_field_close(output)
    call check(ndcopy_release_field_pool() == 40, "the pool")
  end subroutine

  subroutine a_refusal_loses_nothing()
    type(ndcopy_field) :: field
    integer(c_int64_t), pointer :: right(:), deeper(:, :)
    real(c_double), pointer :: other(:)
    logical(c_bool), pointer :: flags(:)

    nullify (right, deeper, other, flags)
    call ndcopy_field_fill(field, 1, stat, message)
    call refused(ndcopy_invalid_argument, "the field is not open")
    call ndcopy_field_create(field, device, 0_c_int64_t, [3], [1, 1], stat=stat, errmsg=message)
    call refused(ndcopy_invalid_argument, "lbounds has 2 entries")
    call ndcopy_field_create(field, device, 0_c_int64_t, [3])
    call ndcopy_field_get(field, right, ndcopy_on_host, ndcopy_write)
    right = [4, 5, 6]
    call ndcopy_field_get(field, other, ndcopy_on_device, ndcopy_write, stat=stat, errmsg=message)
    call refused(ndcopy_invalid_argument, "type or kind")
    call ndcopy_field_get(field, deeper, ndcopy_on_device, ndcopy_write, stat=stat, errmsg=message)
    call refused(ndcopy_shape_mismatch, "rank 2")
    call ndcopy_field_get(field, right, ndcopy_on_device, ndcopy_write, blocks=[0, 2], &
                          stat=stat, errmsg=message)
    call refused(ndcopy_out_of_bounds, "blocks 0 to 2")
    call ndcopy_field_get(field, right, ndcopy_on_device, ndcopy_write, stream, &
                          stat=stat, errmsg=message)
    call refused(ndcopy_invalid_argument, "a stream needs an access")
    call ndcopy_field_fill(field, .true., stat, message)
    call refused(ndcopy_unsupported_conversion, "do not convert")
    call ndcopy_field_get(field, right, ndcopy_on_host, ndcopy_read)
    call check(all(right == [4, 5, 6]), "the values after refusals")
    call ndcopy_field_close(field)

    call ndcopy_field_create(field, device, .true._c_bool, [0])
    call ndcopy_field_get(field, flags, ndcopy_on_device, ndcopy_read_write)
    call check(associated(flags) .and. size(flags) == 0, "an empty field")
    call ndcopy_field_close(field)
  end subroutine

end program
