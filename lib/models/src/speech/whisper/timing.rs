//! Finds when each token was said, by the best path through the decoder's attention to the sound.

/// For each token, the position at which it starts. `attention[token]` is `[heads, width]`, of which
/// `used` positions had sound.
pub fn starts(attention: &[Vec<f32>], width: usize, used: usize) -> Vec<usize> {
    let tokens = attention.len();
    let heads = attention[0].len() / width;
    let mut scores = vec![vec![0.0_f32; used]; tokens];
    for head in 0..heads {
        // How much more a token attends to a position than the other tokens do.
        let mut standard = vec![vec![0.0; used]; tokens];
        for position in 0..used {
            let column = || attention.iter().map(|row| row[head * width + position]);
            let mean = column().sum::<f32>() / tokens as f32;
            let variance = column().map(|weight| (weight - mean).powi(2)).sum::<f32>() / tokens as f32;
            for (row, weight) in standard.iter_mut().zip(column()) {
                row[position] = (weight - mean) / variance.sqrt().max(1e-12);
            }
        }
        for (sums, row) in scores.iter_mut().zip(&standard) {
            for (position, sum) in sums.iter_mut().enumerate() {
                let mut near: [f32; 7] =
                    std::array::from_fn(|step| row[(position + step).abs_diff(3).min(used - 1)]);
                *sum += *near.select_nth_unstable_by(3, f32::total_cmp).1;
            }
        }
    }
    let best = |scores: &[Vec<f32>], token: usize, position: usize| {
        let moves = [(1, 1), (1, 0), (0, 1)]
            .into_iter()
            .filter_map(|(up, back)| token.checked_sub(up).zip(position.checked_sub(back)));
        moves.max_by(|a, b| scores[a.0][a.1].total_cmp(&scores[b.0][b.1]))
    };
    for (token, position) in (0..tokens).flat_map(|token| (0..used).map(move |position| (token, position))) {
        scores[token][position] +=
            best(&scores, token, position).map_or(0.0, |(token, position)| scores[token][position]);
    }
    let mut starts = vec![0; tokens];
    for (token, position) in std::iter::successors(Some((tokens - 1, used - 1)), |&(token, position)| {
        best(&scores, token, position)
    }) {
        starts[token] = position;
    }
    starts
}
