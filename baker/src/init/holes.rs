//! Finds a few rules for `exclude` that match every combination that was not compiled, and no other.

/// Beyond this many, a list of rules is no longer fit to read.
const MAX_RULES: usize = 64;

/// The index of each axis's value.
type Row = Vec<usize>;

/// For each axis, whether the rule matches each of its values.
pub type Rule = Vec<Vec<bool>>;

/// `sizes` holds each axis's number of values. `None` if it takes too many rules.
pub fn find(mut rows: Vec<Row>, sizes: &[usize]) -> Option<Vec<Rule>> {
    rows.sort();
    let mut rules = Vec::<Rule>::new();
    // Each hole starts as some row does, and then has a value that no row with that start has.
    for (axis, &size) in sizes.iter().enumerate() {
        for alike in rows.chunk_by(|one, other| one[..axis] == other[..axis]) {
            let is_absent =
                |value: &usize| alike.binary_search_by_key(value, |it| it[axis]).is_err();
            for value in (0..size).filter(is_absent) {
                let start = [&alike[0][..axis], &[value]].concat();
                if rules.iter().any(|rule| covers(rule, &start)) {
                    continue;
                }
                if rules.len() == MAX_RULES {
                    return None;
                }
                rules.push(widest(&start, &rows, sizes));
            }
        }
    }
    Some(rules)
}

/// Whether the rule matches every combination with this start.
fn covers(rule: &Rule, start: &[usize]) -> bool {
    let (first, rest) = rule.split_at(start.len());
    first.iter().zip(start).all(|(has, &value)| has[value]) && rest.iter().flatten().all(|&has| has)
}

/// A rule that covers `start` and matches no row. It drops whole conditions before it widens the rest.
fn widest(start: &[usize], rows: &[Row], sizes: &[usize]) -> Rule {
    let condition = |(axis, &size): (usize, &usize)| {
        (0..size).map(|value| start.get(axis).is_none_or(|&it| it == value)).collect()
    };
    let mut rule = Rule::from_iter(sizes.iter().enumerate().map(condition));
    for must_drop in [true, false] {
        for axis in 0..start.len() {
            let mut free = vec![true; sizes[axis]];
            let matches_elsewhere = |row: &&Row| {
                row.iter().enumerate().all(|(other, &value)| other == axis || rule[other][value])
            };
            rows.iter().filter(matches_elsewhere).for_each(|row| free[row[axis]] = false);
            if !must_drop || !free.contains(&false) {
                rule[axis] = free;
            }
        }
    }
    rule
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_rules_match_the_absent_combinations_and_no_other() {
        let mut random = fastrand::Rng::with_seed(1);
        let all = Vec::from_iter((0..48).map(|it| vec![it % 2, it / 2 % 3, it / 6 % 4, it / 24]));
        for _ in 0..500 {
            let share = random.f32();
            let mut rows = vec![all[random.usize(..all.len())].clone()];
            rows.extend(all.iter().filter(|_| random.f32() < share).cloned());
            let rules = super::find(rows.clone(), &[2, 3, 4, 2]).unwrap();
            for row in &all {
                assert_ne!(rules.iter().any(|rule| super::covers(rule, row)), rows.contains(row));
            }
        }
    }
}
