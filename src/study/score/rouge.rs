//! ROUGE-L as pycocoevalcap has it: the best precision and the best recall may be of different references.

const BETA: f64 = 1.2;

fn longest_common(a: &[String], b: &[String]) -> usize {
    let mut row = vec![0; b.len() + 1];
    for word in a {
        let mut diagonal = 0;
        for (index, other) in b.iter().enumerate() {
            let length = if word == other { diagonal + 1 } else { row[index].max(row[index + 1]) };
            diagonal = std::mem::replace(&mut row[index + 1], length);
        }
    }
    row[b.len()]
}

pub fn rouge_l(words: &[String], references: &[Vec<String>]) -> f64 {
    let mut precision = 0.0_f64;
    let mut recall = 0.0_f64;
    for reference in references {
        let common = longest_common(words, reference) as f64;
        precision = precision.max(common / words.len().max(1) as f64);
        recall = recall.max(common / reference.len().max(1) as f64);
    }
    if precision == 0.0 {
        0.0
    } else {
        (1.0 + BETA * BETA) * precision * recall / (recall + BETA * BETA * precision)
    }
}
