use super::graph::{compute_share, take_over};
use super::kernel::{BLOCK, Kernel};
use llama_cpp_sys_2::{self as sys, ggml_tensor, ggml_type};
use std::ptr::{null, null_mut};
use std::slice::{from_raw_parts, from_raw_parts_mut};

/// Tensors, which live as long as this.
struct Arena(*mut sys::ggml_context);

impl Arena {
    fn new() -> Self {
        let parameters =
            sys::ggml_init_params { mem_size: 1 << 22, mem_buffer: null_mut(), no_alloc: false };
        // SAFETY: ggml allocates the memory itself.
        Self(unsafe { sys::ggml_init(parameters) })
    }

    fn matrix(&self, kind: ggml_type, values: &[f32], columns: usize) -> *mut ggml_tensor {
        let (rows, columns) = ((values.len() / columns) as i64, columns as i64);
        // SAFETY: the tensor is made for as many values as there are.
        unsafe {
            let matrix = sys::ggml_new_tensor_2d(self.0, kind, columns, rows);
            sys::ggml_quantize_chunk(
                kind,
                values.as_ptr(),
                (*matrix).data,
                0,
                rows,
                columns,
                null(),
            );
            matrix
        }
    }

    /// The node of a product, after the kernel has had its chance to take it.
    fn product(&self, weights: *mut ggml_tensor, input: *mut ggml_tensor) -> &ggml_tensor {
        // SAFETY: both are tensors of this arena, and nothing is computed yet.
        unsafe {
            let node = sys::ggml_mul_mat(self.0, weights, input);
            assert!(!take_over::<100>(node, true, null_mut()));
            &*node
        }
    }
}

impl Drop for Arena {
    fn drop(&mut self) {
        // SAFETY: no tensor is borrowed any more.
        unsafe { sys::ggml_free(self.0) }
    }
}

/// Values of many sizes, with runs of zeros.
fn random(count: usize, rng: &mut fastrand::Rng) -> Vec<f32> {
    let mut values = Vec::new();
    while values.len() < count {
        let (size, middle) = (rng.choice([0.0, 0.1, 0.5, 1.0]).unwrap(), rng.f32());
        values.extend((0..32).map(|_| size * (rng.f32() - middle)));
    }
    values
}

/// The weights as ggml itself reads them.
fn dequantised(weights: *mut ggml_tensor) -> Vec<f32> {
    // SAFETY: there is room for each value of the tensor.
    unsafe {
        let count = sys::ggml_nelements(weights);
        let mut values = vec![0.0; count as usize];
        let to_float = (*sys::ggml_get_type_traits((*weights).type_)).to_float.unwrap();
        to_float((*weights).data, values.as_mut_ptr(), count);
        values
    }
}

/// Runs a custom node as each of ggml's threads would.
fn run(kernel: Kernel, node: &ggml_tensor, threads: i32) -> &[f32] {
    let count = (node.ne[0] * node.ne[1]) as usize;
    // SAFETY: the node is a product that suits the kernel, and has this many values.
    unsafe {
        from_raw_parts_mut(node.data.cast(), count).fill(f32::NAN);
        for thread in 0..threads {
            compute_share(kernel, node, thread, threads);
        }
        from_raw_parts(node.data.cast(), count)
    }
}

#[test]
fn products_agree_with_those_of_the_dequantised_weights() {
    for kernel in Kernel::ALL {
        if kernel.is_supported() {
            check_products(kernel);
            check_largest_products(kernel);
        } else {
            // The test harness would hide the output of `eprintln!`.
            crate::say(format_args!("the {kernel:?} kernel is not tested: this CPU cannot run it"));
        }
    }
}

/// Each code of a block is at an end of its range, where a sum in 16 bits could overflow.
fn check_largest_products(kernel: Kernel) {
    for kind in [sys::GGML_TYPE_Q4_K, sys::GGML_TYPE_Q6_K] {
        for activation in [1.0, -1.0] {
            let arena = Arena::new();
            let weights = arena.matrix(kind, &[1.0; 2 * BLOCK], BLOCK);
            // SAFETY: the tensor has this many bytes.
            let bytes = unsafe {
                from_raw_parts_mut((*weights).data.cast::<u8>(), sys::ggml_nbytes(weights))
            };
            let codes = if kind == sys::GGML_TYPE_Q4_K { 16..144 } else { 0..192 };
            bytes[codes].fill(0xFF);
            let input = arena.matrix(sys::GGML_TYPE_F32, &[activation; BLOCK], BLOCK);
            let found = run(kernel, arena.product(weights, input), 1)[0];
            let exact = activation * dequantised(weights)[..BLOCK].iter().sum::<f32>();
            assert!((found / exact - 1.0).abs() < 1e-4, "{kernel:?} {kind}: {found}, {exact}");
        }
    }
}

fn check_products(kernel: Kernel) {
    let rng = &mut fastrand::Rng::with_seed(7);
    for kind in [sys::GGML_TYPE_Q4_K, sys::GGML_TYPE_Q6_K] {
        for tokens in (1..=13).chain([48, 49, 100]) {
            let (rows, columns) = (2 * rng.usize(1..24), BLOCK * rng.usize(1..4));
            let arena = Arena::new();
            let weights = arena.matrix(kind, &random(rows * columns, rng), columns);
            let input = random(tokens * columns, rng);
            let node = arena.product(weights, arena.matrix(sys::GGML_TYPE_F32, &input, columns));
            assert_eq!(node.op, sys::GGML_OP_CUSTOM);
            let weights = dequantised(weights);
            for (place, found) in run(kernel, node, rng.i32(1..8)).iter().enumerate() {
                let row = &weights[place % rows * columns..][..columns];
                let token = &input[place / rows * columns..][..columns];
                let exact: f32 = row.iter().zip(token).map(|(a, b)| a * b).sum();
                // Each activation is rounded to the nearest of 127 steps.
                assert!(
                    (found - exact).abs() < 0.05,
                    "{kernel:?} {kind} {tokens} {place}: {found}, {exact}"
                );
            }
        }
    }
}

#[test]
fn other_products_are_left_to_llama_cpp() {
    let (q4_k, float) = (sys::GGML_TYPE_Q4_K, sys::GGML_TYPE_F32);
    let cases = [
        (q4_k, 2, float, 100, sys::GGML_OP_CUSTOM),
        (q4_k, 2, float, 101, sys::GGML_OP_MUL_MAT),
        (q4_k, 3, float, 1, sys::GGML_OP_MUL_MAT),
        (q4_k, 2, sys::GGML_TYPE_F16, 1, sys::GGML_OP_MUL_MAT),
        (sys::GGML_TYPE_Q8_0, 2, float, 1, sys::GGML_OP_MUL_MAT),
    ];
    for (kind, rows, input_kind, tokens, operation) in cases {
        let arena = Arena::new();
        let weights = arena.matrix(kind, &vec![1.0; rows * BLOCK], BLOCK);
        let input = arena.matrix(input_kind, &vec![1.0; tokens * BLOCK], BLOCK);
        assert_eq!(arena.product(weights, input).op, operation, "{kind} {rows} {tokens}");
    }
}
