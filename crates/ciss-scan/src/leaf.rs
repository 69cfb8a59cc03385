//! A scan as the executor sees it.

use std::sync::Arc;

use arrow::array::ArrayRef;
use ciss_block_store::Moments;
use ciss_estimator::hit_rate::TermSums;
use ciss_exec::{ExecError, LayersRead, Source, StratumBounds, TableFacts};
use ciss_plan::{Interval, Partial, Tally, Totals};
use ciss_sampler::certified::Layers;

use crate::bounds::Bounder;
use crate::narrowing::NarrowControl;
use crate::{Interrupt, Reading, Result, Scan, StoredAnswers, Workers};

/// A scan, with what stored totals answer of it and the means to read the rest.
#[derive(Debug)]
pub struct LeafScan {
    /// The scan.
    pub scan: Arc<Scan>,
    /// What needs no reading.
    pub stored: StoredAnswers,
    workers: Arc<Workers>,
    interrupt: Interrupt,
    bounder: Bounder,
    narrow_control: Option<NarrowControl>,
}

impl LeafScan {
    /// Gives it with the totals that are stored. With `sampling`, it leaves those that a sample would give sooner.
    pub fn new(scan: Scan, sampling: bool, workers: Arc<Workers>, interrupt: Interrupt) -> Result<(Self, Totals)> {
        let mut totals = Totals::new(scan.request());
        let stored =
            StoredAnswers::new(&scan, sampling, |part| Ok(totals.add_one(part.group, part.sum, &part.tally)?))?;
        let scan = Arc::new(scan);
        let leaf = Self { scan, stored, workers, interrupt, bounder: Bounder::default(), narrow_control: None };
        Ok((leaf, totals))
    }

    fn read(&self, layers: &[Layers], interrupt: &Interrupt) -> Result<LayersRead> {
        let scan = &self.scan;
        let sums = scan.request().sums.len();
        let mut read = LayersRead { partials: Vec::new(), controls: Vec::with_capacity(layers.len() * sums) };
        let mut readings = Vec::with_capacity(layers.len());
        let mut moments = vec![Moments::default(); scan.table().layout().measures.len()];
        for &Layers { stratum, ref levels } in layers {
            let mut reading = Reading::new(stratum, Vec::new(), self.stored.wanted(stratum));
            moments.fill(Moments::default());
            scan.table().layers(stratum, levels.clone(), &mut reading.runs, &mut moments)?;
            read.controls.extend((0..sums).map(|sum| scan.control_sums(sum, reading.rows() as u64, &moments)));
            if !self.stored.covers(stratum) {
                readings.push(reading);
            }
        }
        let for_control = self.narrow_control.as_ref().map(|control| (control, readings.clone()));
        self.workers.read(scan, readings, true, interrupt, |partial| {
            read.partials.push(partial);
            Ok(())
        })?;
        if let Some((control, readings)) = for_control {
            control.read(&self.workers, readings, layers, interrupt, &mut read)?;
        }
        Ok(read)
    }
}

impl Source for LeafScan {
    fn table(&self) -> TableFacts {
        let table = self.scan.table();
        TableFacts {
            identity: std::ptr::from_ref(table).addr(),
            seed: table.layout().seed,
            stratum_rows: table.strata().iter().map(|stratum| stratum.rows).collect(),
        }
    }

    fn is_looked_up(&self) -> bool {
        self.scan.lookup.is_some()
    }

    fn is_open(&self, sum: usize, stratum: usize) -> bool {
        self.stored.is_open(sum, stratum)
    }

    fn bounds(&mut self, most_listed: usize) -> ciss_exec::Result<StratumBounds> {
        let mut bounds = self.bounder.bounds(&self.scan, &self.stored, most_listed)?;
        self.narrow_control = NarrowControl::choose(&self.scan, &self.stored, &mut bounds.sums)?;
        Ok(bounds)
    }

    fn caps(&self, sum: usize, group: Option<u32>) -> Option<Vec<Interval>> {
        self.bounder.caps(&self.scan, &self.stored, sum, group)
    }

    fn read_layers(&self, layers: &[Layers], is_pilot: bool) -> ciss_exec::Result<LayersRead> {
        let interrupt = self.interrupt.for_round(is_pilot);
        if interrupt.is_due() {
            return Err(ExecError::Interrupted);
        }
        Ok(self.read(layers, &interrupt)?)
    }

    fn read_exactly(
        &self,
        layers: &[Layers],
        begun: &[u32],
        found: &mut dyn FnMut(Partial) -> ciss_exec::Result<()>,
    ) -> ciss_exec::Result<()> {
        let open = layers.iter().filter(|layers| !self.stored.covers(layers.stratum));
        let readings = open.map(|&Layers { stratum, ref levels }| {
            self.scan.reading(stratum, levels.clone(), self.stored.wanted(stratum))
        });
        let readings = readings.collect::<Result<_>>()?;
        let found = |partial| Ok(found(partial)?);
        Ok(self.workers.read_beside(begun, &self.scan, readings, false, &self.interrupt, found)?)
    }

    fn term_sums(&self, sum: usize, tally: &Tally) -> TermSums {
        self.scan.term_sums(sum, tally)
    }

    fn keys(&self, groups: &[u32]) -> ciss_exec::Result<Vec<ArrayRef>> {
        Ok(self.scan.group_values(groups)?)
    }
}
