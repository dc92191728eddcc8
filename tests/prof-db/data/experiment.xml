<?xml version="1.0"?>
<!DOCTYPE HPCToolkitExperiment [ <!-- made up for the tests --> <!ELEMENT S (S|M)*> ]>
<HPCToolkitExperiment version="2.1">
<Header n="app"/>
<SecCallPathProfile i="0" n="app">
<SecHeader>
 <MetricTable>
  <Metric i="2" n="CPUTIME (usec):Sum (I)" t="inclusive"/>
  <Metric i="3" n="CPUTIME (usec):Sum (E)" t="exclusive"/>
  <Metric i="4" n="CPUTIME (usec):Max (I)" t="inclusive"/>
 </MetricTable>
 <MetricDBTable>
  <MetricDB i="0" n="CPUTIME (usec) (I)" t="inclusive" db-id="0"/>
  <MetricDB i="1" n="CPUTIME (usec) (E)" t="exclusive" db-id="1"/>
 </MetricDBTable>
 <TraceDBTable><TraceDB i="0" u="1000000"/></TraceDBTable>
 <LoadModuleTable><LoadModule i="1" n="/no/such/app"/></LoadModuleTable>
 <FileTable><File i="2" n="./src/no/such/a.c"/><File i="3" n="b.h"/></FileTable>
 <ProcedureTable>
  <Procedure i="4" n="&lt;program root&gt;" f="1"/><Procedure i="5" n="main"/><Procedure i="6" n=""/>
  <Procedure i="7" n="dot"/><Procedure i="8" n="&lt;inline&gt;"/><Procedure i="9" n="&lt;partial call paths&gt;" f="1"/>
 </ProcedureTable>
</SecHeader>
<SecCallPathProfileData><M n="2" v="1e+07"/>
<PF i="2" l="0" lm="1" f="3" n="4"><M n="2" v="9e+06"/><M n="4" v="5e+06"/>
 <C i="3" l="0"><M n="2" v="9e+06"/>
  <PF i="4" l="10" lm="1" f="2" n="5"><M n="2" v="9e+06"/><M n="3" v="5e+06"/>
   <S i="5" l="11" it="7"><M n="2" v="1e+06"/><M n="3" v="1e+06"/></S>
   <L i="6" l="12-15" f="2"><M n="2" v="8e+06"/>
    <S i="7" l="13" it="13"><M n="2" v="3.33333e+06"/></S>
    <Pr i="8" l="14" lm="1" f="2" n="6" a="1"><M n="2" v="4e+06"/>
     <Pr i="9" l="2" lm="1" f="3" n="7" a="1"><M n="2" v="4e+06"/>
      <S i="10" l="3"><M n="2" v="4e+06"/></S>
     </Pr>
    </Pr>
    <Pr i="11" l="20" lm="1" f="3" n="8" a="1"><M n="2" v="666667"/>
     <S i="12" l="20"><M n="2" v="666667"/></S>
    </Pr>
   </L>
  </PF>
 </C>
</PF>
<PF i="13" l="0" lm="1" f="3" n="9"><M n="2" v="1e+06"/>
 <C i="14" l="0"><M n="2" v="1e+06"/>
  <PF i="15" l="1" lm="1" f="3" n="lost"><M n="2" v="1e+06"/><S i="16" l="1"><M n="2" v="1e+06"/></S></PF>
 </C>
</PF>
</SecCallPathProfileData>
</SecCallPathProfile>
</HPCToolkitExperiment>
